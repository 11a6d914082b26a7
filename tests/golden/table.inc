// The golden values of order version 1. Never change one: only add cases.
//
// A case is "== NAME", a spec, the tool's options, and the two checksums.
// `tests/model/check_golden.py --fill` computes those of a new case. The table
// is a string literal so that golden_test.cc can include it.
R"(
== Range
seed: 42
stages { range { count: 10 start: -3 } }
@order 768eaa2ed54ac670b398d248a9d80ebf
@content ddd299881e4956200a2013179bafea21

== Shuffle20000
seed: 42
stages { range { count: 20000 } }
stages { shuffle {} }
stages { batch { size: 256 } }
@order 602d5656c1442d5ed1533596f5b3d161
@content 753e15bd36b4c5fbc84b6711af565041

== ShuffleAroundTheTableLimit
seed: 42
stages { concatenate {
  inputs { stages { range { count: 1 } } stages { shuffle {} } }
  inputs { stages { range { count: 2 } } stages { shuffle {} } }
  inputs { stages { range { count: 3 } } stages { shuffle {} } }
  inputs { stages { range { count: 255 } } stages { shuffle {} } }
  inputs { stages { range { count: 256 } } stages { shuffle {} } }
  inputs { stages { range { count: 257 } } stages { shuffle {} } }
  inputs { stages { range { count: 512 } } stages { shuffle {} } }
  inputs { stages { range { count: 513 } } stages { shuffle {} } }
} }
stages { batch { size: 100 remainder: PAD } }
@epochs 2
@order 19262166176cea220b7e15a0e551e34a
@content a7e6956b8a3d111488c172ea8cd96caa

== ShuffleJustOverAPowerOfTwo
seed: 42
stages { range { count: 65537 } }
stages { shuffle {} }
stages { batch { size: 64 } }
@start_step 1015
@order 5de5ee25ea0bf9336c9feaf92ab6a9f6
@content 46372ee54de60c4a3abf6bc82b73c0c0

== ShuffleAround32Bits
seed: 42
stages { zip {
  inputs { stages { range { count: 4294967295 } } stages { shuffle {} } }
  inputs { stages { range { count: 4294967296 } } stages { shuffle {} } }
  inputs { stages { range { count: 4294967297 } } stages { shuffle {} } }
} }
stages { batch { size: 67 } }
@start_step 60000000
@steps 3
@order c2a0570b5367c414b691ee7dc4f8365e
@content b1d2603b23404d82b0aadbb5f4092d3d

== ShuffleTenBillion
seed: 18446744073709551615
stages { range { name: "données" count: 10000000000 } }
stages { shuffle {} }
stages { batch { size: 1000 } }
@epoch 5000000000
@start_step 9999999
@order c42cb7cbd52dd729efa9b39d8bc55aa4
@content 1dd5c0efb5ff22c4c19cd584defbc021

== ShuffleLargest
seed: 42
stages { range { count: 4611686018427387904 } }
stages { shuffle {} }
stages { batch { size: 128 } }
@start_step 36028797018963966
@order 6f5a3d90ea2f1308f44ff551ab100229
@content c9e8ebae3e5fc6fa5a5f4435af7c12f8

== ShuffleFixedAndNamed
seed: 42
stages { range { count: 300 } }
stages { shuffle { fixed: true } }
stages { take { count: 280 } }
stages { shuffle { name: "mine" } }
stages { shuffle {} }
stages { repeat { count: 2 } }
stages { batch { size: 50 remainder: DROP } }
@epoch 1
@epochs 2
@order ce72d6aaf540c25a194a256296714691
@content 5586ebd4ef0b347c4e1b328a6a597204

== BlockShuffle
seed: 42
stages { range { count: 1003 } }
stages { shuffle { block: 10 } }
stages { batch { size: 64 } }
@epochs 2
@order 18c36cce4d1acc1e5871a93ea9044d82
@content de73584e71ae38d53aec7b54632f9ce2

== BlockShuffleLarge
seed: 42
stages { range { count: 1000000000077 } }
stages { shuffle { block: 1000 window: 4500 } }
stages { batch { size: 100 } }
@start_step 9999999997
@order 33b43574ef538800f3c319c0f2232ef9
@content 9c014a50b7f430b60ac07db8c13b9e53

== TakeSkipShard
seed: 42
stages { range { count: 1000 } }
stages { shuffle {} }
stages { skip { count: 17 } }
stages { shard { count: 7 index: 3 } }
stages { take { count: 100 } }
stages { batch { size: 16 } }
@order 22078b69c9c874f135205586f2e20a57
@content 7f02521d6b59501ffaa0900b042b049a

== Split
seed: 42
stages { range { count: 1001 } }
stages { split { weights: [0.7, 0.2, 0.1] part: 1 seed: 9 } }
stages { shuffle {} }
stages { batch { size: 32 } }
@epochs 2
@order bce2176c858c7ff0c2136e35565d042e
@content a90e8ffed0de7d2c70933de37a65a4e2

== NestedRepeats
seed: 42
stages { range { count: 5 } }
stages { shuffle {} }
stages { repeat { count: 3 } }
stages { shuffle {} }
stages { repeat { count: 2 } }
stages { repeat {} }
stages { batch { size: 16 } }
@start_step 100000000000000
@steps 6
@order dbd2e60583ce405d717dc1c1d5951433
@content c31e8be86584b0fa9cf7805286571824

== RepeatedEndlessRepeat
seed: 42
stages { range { count: 7 } }
stages { shuffle {} }
stages { repeat {} }
stages { take { count: 20 } }
stages { repeat { count: 3 } }
stages { batch { size: 8 } }
@order 3eb427ca5ca46720fc70d5eb2cbcca2a
@content 1419dc2193f40b45aab52b902473ed84

== ReusedSource
seed: 42
stages { concatenate {
  inputs { stages { range { name: "a" count: 40 } } stages { shuffle {} } }
  inputs { stages { range { name: "b" count: 9 } } }
  inputs { stages { range { name: "a" count: 40 } } stages { shuffle {} } }
} }
stages { repeat { count: 2 } }
stages { batch { size: 16 } }
@order a97879641bb408704fe0b45fc2f6df53
@content e6e9f58c135bede141bcfd283c04928e

== Enumerate
seed: 42
stages { range { count: 30 } }
stages { enumerate {} }
stages { shuffle {} }
stages { enumerate { feature: "place" start: 100 } }
stages { repeat { count: 2 } }
stages { batch { size: 8 } }
@order 0461ee337cea0fef93ca8c50f26281cd
@content 7f1400aaa67110f962a18c35c1b76d7f

== FilterByValue
seed: 42
stages { range { count: 500 } }
stages { filter { min: 100 max: 199 negate: true } }
stages { shuffle {} }
stages { batch { size: 32 } }
@epochs 2
@order 566e430ea42b30bd431003b9c0d8ccca
@content 0eec5ae99c934d632a498c9b9e143f35

== FilterByLength
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { take { count: 200 } }
stages { filter { min_length: 5 max_length: 30 } }
stages { batch { size: 32 } }
@epochs 2
@order ba24a4658ef49c89f53a067cee21542a
@content 1f937b209c7fb38be9711975c4a0fc27

== Unbatch
seed: 42
stages { custom_source { name: "notes" } }
stages { enumerate {} }
stages { shuffle {} }
stages { unbatch { features: "value" } }
stages { batch { size: 100 } }
@order 91d47d678f7708f22df2639baeaa5308
@content 581a8204b110db9e6c2fb4be583b48c0

== Interleave
seed: 42
stages { interleave {
  inputs { stages { range { count: 6 } } stages { shuffle {} } }
  inputs { stages { range { count: 8 } } stages { shuffle {} } }
  inputs { stages { range { count: 0 } } stages { shuffle {} } }
  inputs { stages { range { count: 3 } } stages { shuffle {} } }
  inputs { stages { range { count: 21 } } stages { shuffle {} } }
  cycle_length: 2 block_length: 4
} }
stages { batch { size: 5 } }
@order f6c4481dace5980f7c968f806ff2c00c
@content dd0e65b550f4074f4641a55501f790a2

== ChooseAndStop
seed: 42
stages { choose_from_datasets {
  inputs { stages { range { count: 9 } } }
  inputs { stages { range { count: 30 } } stages { shuffle {} } }
  choices: [1, 0, 1] repeat {}
} }
stages { batch { size: 5 } }
@order 82493ed7feab0e58e26b19831b2e742a
@content 3b1ea48e59540d6038a9457238bde1d3

== ChooseAndPassOn
seed: 42
stages { choose_from_datasets {
  inputs { stages { range { count: 4 } } }
  inputs { stages { range { count: 30 } } stages { shuffle {} } }
  choices: [0, 0, 1] repeat { count: 9 } stop_on_empty_dataset: false
} }
stages { batch { size: 5 } }
@order c276919fbb15ee6c685bba0c2172c814
@content caaa7d1466d70fca8f90bcee9600b3b7

== MixUntilAllAreEmpty
seed: 42
stages { sample_from_datasets {
  inputs { weight: 0.5 stages { range { name: "a" count: 1500 } } stages { shuffle {} } }
  inputs { weight: 0.3 stages { range { name: "b" count: 100 } } stages { shuffle {} } }
  inputs { weight: 0.2 stages { range { name: "c" count: 700 } } }
  inputs { weight: 1 stages { range { name: "d" count: 0 } } }
} }
stages { batch { size: 128 } }
@epochs 2
@order ba67cdadd0482ec10863b3eb6cf68f07
@content 63721d56a4754d3b8926a924dd0c542d

== MixUntilOneIsEmpty
seed: 42
stages { sample_from_datasets {
  inputs { stages { range { count: 100 } } stages { shuffle {} } }
  inputs { stages { range { count: 1000 } } stages { shuffle {} } }
  inputs { stages { range { count: 10 } } stages { shuffle {} } stages { repeat {} } }
  stop_on_empty_dataset: true window: 64
} }
stages { batch { size: 32 } }
@order 299c6ea78e0148fe734e6efe42059d83
@content d8c5e9c964704816da85568097bf60d2

== MixWithAZeroWeight
seed: 42
stages { sample_from_datasets {
  inputs { weight: 2 stages { range { name: "a" count: 90 } } }
  inputs { weight: 0 stages { range { name: "b" count: 25 } } }
  inputs { weight: 1 stages { range { name: "c" count: 25 } } }
} }
stages { shuffle {} }
stages { batch { size: 32 } }
@order 8bd2814847e44dbc14f80d4d266b1894
@content 21c78ff6d1ddc3c2aaf91efbdf9e387b

== MixInPhases
seed: 42
stages { sample_from_datasets {
  inputs { weight: 1 stages { range { name: "a" count: 1000 } } stages { shuffle {} } }
  inputs { weight: 1 stages { range { name: "b" count: 130 } } stages { shuffle {} } }
  inputs { weight: 0 stages { range { name: "c" count: 50 } } }
  window: 100 name: "schedule"
  phases { start: 150 weights: [2, 1, 0] }
  phases { start: 420 weights: [0, 1, 1] }
  phases { start: 900 weights: [1, 0, 0] }
} }
stages { batch { size: 64 } }
@epochs 2
@order ac082be393186a1ee26f8e11e59a8691
@content 859d3a06d02ada502eef7e8e1ca4bfa5

== MixFarStep
seed: 42
stages { sample_from_datasets {
  inputs { weight: 0.7 stages { range { name: "web" count: 1000000000000 } } stages { shuffle {} } stages { repeat {} } }
  inputs { weight: 0.2999 stages { range { name: "code" count: 1000000000 } } stages { shuffle {} } stages { repeat {} } }
  inputs { weight: 0.0001 stages { range { name: "maths" count: 100 } } stages { shuffle {} } stages { repeat {} } }
  inputs { weight: 1e-20 stages { range { name: "rare" count: 5 } } stages { repeat {} } }
} }
stages { batch { size: 512 } }
@start_step 1000000000000
@steps 3
@order ab7d2327a00ce5ae640a4bd8f201010d
@content ca50ea790924d11cba00c81b94f232c5

== MixFarExhaustion
seed: 42
stages { sample_from_datasets {
  inputs { weight: 3 stages { range { name: "a" count: 300000000000 } } stages { shuffle {} } }
  inputs { weight: 1 stages { range { name: "b" count: 1000000000000 } } stages { shuffle {} } }
} }
stages { batch { size: 500 } }
@start_step 799999998
@steps 4
@order 5f91a220fcc061fbb77d0ed600c535a0
@content c393cd4d49824eb987c1c6c70891d24e

== MixOfMixes
seed: 42
stages { sample_from_datasets {
  inputs { stages { sample_from_datasets {
    inputs { stages { range { count: 50 } } stages { shuffle {} } }
    inputs { stages { range { count: 70 } } }
    window: 7
  } } stages { repeat { count: 2 } } }
  inputs { stages { range { count: 200 } } }
} }
stages { shuffle {} }
stages { batch { size: 32 } }
@order e0bbbbcabcd0950e64bf3c9d22afdb7e
@content e06577417098dd7960d74cc2688a4e0e

== OneReplica
seed: 42
stages { range { count: 100 } }
stages { shuffle {} }
stages { batch { size: 23 } }
@replicas 5
@replica 2
@order 7e4c376bf7d8e70cd8a939ab14153831
@content bb415d2a36980fb0705ade807eb7a214

== RandomMap
seed: 42
stages { range { count: 50 } }
stages { shuffle {} }
stages { map { name: "draw" outputs { name: "drawn" dtype: FLOAT64 shape: 11 } } }
stages { repeat { count: 2 } }
stages { batch { size: 16 } }
@epochs 2
@order d7e3af806d37545b1a36f759e2e2b669
@content 43e23e8fce9f38a659cfb5e5715cd8c2

== RandomMapsAroundAZip
seed: 42
stages { zip {
  inputs { stages { range { name: "a" count: 20 } } stages { map { name: "draw" outputs { name: "x" dtype: FLOAT64 shape: 11 } } } }
  inputs { stages { range { name: "a" count: 20 } } stages { shuffle {} } stages { rename { name: "second" } } stages { map { name: "draw" outputs { name: "y" dtype: FLOAT64 shape: 11 } } } }
} }
stages { map { name: "other" outputs { name: "drawn" dtype: FLOAT64 shape: 11 } } }
stages { batch { size: 8 } }
stages { select { features: ["drawn", "y", "value", "x"] } }
@order 88786a292f3b2c54988cc7e6dcaa5d2a
@content 889f48562994ea4234c4a8c3586d3de2

== RandomMapsAroundUnbatch
seed: 42
stages { custom_source { name: "notes" } }
stages { take { count: 8 } }
stages { map { name: "draw" outputs { name: "x" dtype: FLOAT64 shape: 11 } } }
stages { unbatch { features: "value" } }
stages { map { name: "draw" outputs { name: "y" dtype: FLOAT64 shape: 11 } } }
stages { batch { size: 32 } }
@order 5ca1f495d1dded144c6577199c1121f8
@content cc435999b2f70e05defbee82e9b33fc0

== PackByConcatenating
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { pack { length: 128 pad_values: -1 } }
stages { batch { size: 8 remainder: PAD } }
@epochs 2
@order 710dccf64498a199586e3becba6d0d19
@content b3e8b30baaf43f1a7b88f08d25eeba23

== PackAMixture
seed: 42
stages { sample_from_datasets {
  inputs { weight: 3 stages { custom_source { name: "docs" } } stages { shuffle {} } stages { repeat {} } }
  inputs { weight: 1 stages { custom_source { name: "notes" } } stages { shuffle {} } stages { repeat {} } }
} }
stages { pack { length: 30 } }
stages { map { name: "draw" outputs { name: "drawn" dtype: FLOAT64 shape: 11 } } }
stages { batch { size: 4 } }
@start_step 500
@steps 5
@order 1d0440a9349ea58837152d8b30035e27
@content aacdd83e476471c6e9d6326b8ea141d5

== BestFit
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { pack { length: 64 method: BEST_FIT } }
stages { batch { size: 8 } }
@order 6744f279e00f076bcfc74eb81e63fa68
@content 4f534003a32fecb1121aaf1a7adeaf26

== BestFitSplit
seed: 42
stages { custom_source { name: "notes" } }
stages { enumerate {} }
stages { shuffle {} }
stages { pack { length: 17 features: "value" method: BEST_FIT window: 40 long_documents: SPLIT } }
stages { batch { size: 8 } }
@order 1a7aa5c549647bb76bfac9aa84b89d94
@content 9fd4dee713bd7a88cd583003aef0a13c

== BestFitTruncate
seed: 42
stages { custom_source { name: "notes" } }
stages { enumerate {} }
stages { shuffle {} }
stages { pack { length: 17 features: "value" method: BEST_FIT window: 40 long_documents: TRUNCATE } }
stages { batch { size: 8 } }
@order 5ab55d961b705a7e2984a3a5ba6d9f50
@content 942c4ca383dcca4c684e8cb79b2ba1bf

== BestFitDrop
seed: 42
stages { custom_source { name: "notes" } }
stages { enumerate {} }
stages { shuffle {} }
stages { pack { length: 17 features: "value" method: BEST_FIT window: 40 long_documents: DROP } }
stages { batch { size: 8 } }
@order 581317c80427cb2ae5ac36f724a389c3
@content fc85ff35c6f4db11bf3510dbf7cde065

== PaddedBatch
seed: 42
stages { custom_source { name: "notes" } }
stages { shuffle {} }
stages { padded_batch { size: 4 multiple: 8 padding { value: -1 } } }
@order 0510bf16966789fba374e70647d299d3
@content be976745c9302cd8d7ee219825270276

== Buckets
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { bucket_by_sequence_length { boundaries: [10, 25, 41] batch_sizes: [16, 7, 4, 1] } }
@epochs 2
@order 3ec1595dcd701f38cbbed03fd58bedce
@content 21d55e1ed266eb39b935f0afb14539e9

== BucketsOnOneReplica
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { bucket_by_sequence_length { boundaries: [10, 25, 41] batch_sizes: [16, 7, 4, 1] pad_to_boundary: true remainder: DROP } }
@replicas 3
@replica 1
@order 2576ab5299f04d589acbe24e0da8b531
@content d66b6c9f9b225833bed9d0a0aa8d3637

== CastFloat64
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: BOOL } } stages { rename { name: "bool" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: UINT8 } } stages { rename { name: "uint8" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: INT8 } } stages { rename { name: "int8" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: UINT16 } } stages { rename { name: "uint16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: INT16 } } stages { rename { name: "int16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: UINT32 } } stages { rename { name: "uint32" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: INT32 } } stages { rename { name: "int32" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: UINT64 } } stages { rename { name: "uint64" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: INT64 } } stages { rename { name: "int64" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT16 } } stages { rename { name: "float16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: BFLOAT16 } } stages { rename { name: "bfloat16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { rename { name: "float32" } } }
} }
stages { batch { size: 4 } }
@order b552a73c5b00b60b4fe1e0b772a0028f
@content 6143700eff79f44377ac98ee529c2b85

== CastUint64
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: BOOL } } stages { rename { name: "bool" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: UINT8 } } stages { rename { name: "uint8" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT8 } } stages { rename { name: "int8" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: UINT16 } } stages { rename { name: "uint16" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT16 } } stages { rename { name: "int16" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: UINT32 } } stages { rename { name: "uint32" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT32 } } stages { rename { name: "int32" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT64 } } stages { rename { name: "int64" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: FLOAT16 } } stages { rename { name: "float16" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: BFLOAT16 } } stages { rename { name: "bfloat16" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: FLOAT32 } } stages { rename { name: "float32" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: FLOAT64 } } stages { rename { name: "float64" } } }
} }
stages { batch { size: 4 } }
@order 65fa862aaed4839b847023ba5687f944
@content c49555ea25f0f86ef785ab910a89c9f4

== CastFloat32
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { cast { dtype: UINT8 } } stages { rename { name: "uint8" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { cast { dtype: INT32 } } stages { rename { name: "int32" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { cast { dtype: UINT64 } } stages { rename { name: "uint64" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { cast { dtype: FLOAT16 } } stages { rename { name: "float16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { cast { dtype: BFLOAT16 } } stages { rename { name: "bfloat16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT32 } } stages { cast { dtype: FLOAT64 } } stages { rename { name: "float64" } } }
} }
stages { batch { size: 4 } }
@order 75e41e6b2a6dac7d61de6831405645fd
@content 7ab7022ead4b4546ba50c580cd1c3614

== CastFloat16
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT16 } } stages { cast { dtype: INT8 } } stages { rename { name: "int8" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT16 } } stages { cast { dtype: BFLOAT16 } } stages { rename { name: "bfloat16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: FLOAT16 } } stages { cast { dtype: FLOAT32 } } stages { rename { name: "float32" } } }
} }
stages { batch { size: 4 } }
@order db2e728f81ea0c2d2a8edbdf08f22e50
@content 2b667bf4264d1c65a4db20a1dac63824

== CastBfloat16
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: BFLOAT16 } } stages { cast { dtype: INT64 } } stages { rename { name: "int64" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: BFLOAT16 } } stages { cast { dtype: FLOAT16 } } stages { rename { name: "float16" } } }
  inputs { stages { custom_source { name: "reals" } } stages { cast { dtype: BFLOAT16 } } stages { cast { dtype: FLOAT32 } } stages { rename { name: "float32" } } }
} }
stages { batch { size: 4 } }
@order db2e728f81ea0c2d2a8edbdf08f22e50
@content 97fc665eadbbab68cce543dc72d5252d

== CastInt16
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT16 } } stages { cast { dtype: UINT32 } } stages { rename { name: "uint32" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT16 } } stages { cast { dtype: INT64 } } stages { rename { name: "int64" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT16 } } stages { cast { dtype: FLOAT16 } } stages { rename { name: "float16" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: INT16 } } stages { cast { dtype: FLOAT32 } } stages { rename { name: "float32" } } }
} }
stages { batch { size: 4 } }
@order d139871cc903b817944e7c73d685f7f3
@content cea3f560fc9dc9740706f013b89d17c7

== CastUint16
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: UINT16 } } stages { cast { dtype: INT32 } } stages { rename { name: "int32" } } }
  inputs { stages { custom_source { name: "integers" } } stages { cast { dtype: UINT16 } } stages { cast { dtype: INT64 } } stages { rename { name: "int64" } } }
} }
stages { batch { size: 4 } }
@order d7181d72a1b3dec855152a8b31488e26
@content 1bc7fe844cf028a72353033e0f23ed3a

== CastUint8
seed: 42
stages { zip {
  inputs { stages { custom_source { name: "pixels" } } stages { cast { dtype: INT64 } } stages { rename { name: "int64" } } }
  inputs { stages { custom_source { name: "pixels" } } stages { cast { dtype: FLOAT16 } } stages { rename { name: "float16" } } }
  inputs { stages { custom_source { name: "pixels" } } stages { cast { dtype: BFLOAT16 } } stages { rename { name: "bfloat16" } } }
  inputs { stages { custom_source { name: "pixels" } } stages { cast { dtype: FLOAT32 } } stages { rename { name: "float32" } } }
} }
stages { batch { size: 4 } }
@order 87072d909a8fb921ee1300d125689b91
@content d110f09e1db37be0564e0e19a328c583

== NormalizeFloat32
seed: 42
stages { custom_source { name: "pixels" } }
stages { shuffle {} }
stages { batch { size: 5 } }
stages { normalize { scale: 0.003921569 mean: [0.485, 0.456, 0.406] stddev: [0.229, 0.224, 0.225] dtype: FLOAT32 } }
@order 87b14c773495c8f8bad7736278f3baa1
@content 5e032b61b911fb4dc0c4daa7f0827a9b

== NormalizeFloat32ChannelsFirst
seed: 42
stages { custom_source { name: "pixels" } }
stages { shuffle {} }
stages { batch { size: 5 } }
stages { normalize { scale: 0.003921569 mean: [0.485, 0.456, 0.406] stddev: [0.229, 0.224, 0.225] dtype: FLOAT32 channels_first: true } }
@order 87b14c773495c8f8bad7736278f3baa1
@content e0e26ae0544ac9f54e7baf0abfd7fff3

== NormalizeFloat16ChannelsFirst
seed: 42
stages { custom_source { name: "pixels" } }
stages { shuffle {} }
stages { batch { size: 5 } }
stages { normalize { scale: 0.003921569 mean: [0.485, 0.456, 0.406] stddev: [0.229, 0.224, 0.225] dtype: FLOAT16 channels_first: true } }
@order 87b14c773495c8f8bad7736278f3baa1
@content bfd75888e816e9f2114345f9c2eedf40

== NormalizeBfloat16
seed: 42
stages { custom_source { name: "pixels" } }
stages { shuffle {} }
stages { batch { size: 5 } }
stages { normalize { scale: 0.003921569 mean: [0.485, 0.456, 0.406] stddev: [0.229, 0.224, 0.225] dtype: BFLOAT16 } }
@order 87b14c773495c8f8bad7736278f3baa1
@content f556254390d7459c9eb823d5006921e7

== NormalizeSpecialValues
seed: 42
stages { custom_source { name: "reals" } }
stages { cast { dtype: FLOAT32 } }
stages { normalize { scale: 0.3 stddev: 0.7 } }
stages { batch { size: 4 } }
@order 3bfbde35ef5d24e81563635be4023f63
@content cefd464f6f6450245e6ed99a8710feda

== LanesOfShuffledBlocks
seed: 42
lanes: 8
stages { range { count: 5003 } }
stages { shuffle { block: 50 window: 200 } }
stages { batch { size: 64 } }
@epochs 2
@order 4da8383b583251418308b48bddf9730b
@content 6f855831c113dc5554fa1bef2b5a9c13

== LanesThatDoNotDivideTheBatch
seed: 42
lanes: 7
stages { range { count: 1000 } }
stages { shuffle {} }
stages { skip { count: 10 } }
stages { repeat { count: 2 } }
stages { shuffle {} }
stages { batch { size: 10 remainder: PAD } }
@order bf1267f9bc7788632b1cd36f538abe89
@content c38b65251b7b7d4ed7d56ee2dc98689d

== MoreLanesThanRowsInABatchAndNoShuffle
seed: 42
lanes: 16
stages { range { count: 100 } }
stages { batch { size: 3 } }
@order 355738c20bcf33a1a58c36e1d22b666f
@content 7c2d63c440a38f28598fffc73d75ebbb

== LanesPackAFiniteEpoch
seed: 42
lanes: 4
stages { custom_source { name: "docs" } }
stages { shuffle { block: 16 } }
stages { filter { min_length: 3 } }
stages { pack { length: 32 } }
stages { batch { size: 8 } }
@epochs 2
@order 2cb93dceb1263632f540544016afbb75
@content 2e7dd6bb9118da15fcc7679760afd1da

== PackWithLabels
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { pack { length: 100 labels {} cu_seqlens: true } }
stages { batch { size: 7 } }
@order fbfe4e6e2bffa98a05546baaad37620e
@content 6ee77f5e1c10fd1164b25157829e186a

== BestFitWithLabelsInZigzag
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { pack {
  length: 36 method: BEST_FIT long_documents: SPLIT window: 50 pad_values: 9
  labels { ignore_value: -1 dtype: INT32 } context_parallel { parts: 3 zigzag: true }
} }
stages { batch { size: 7 } }
@order b7b77ef6dc16980a2e64f35f9ca12d1e
@content 795305b8cba2945aacaecc13d24cfc85

== BatchByLength
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { batch_by_length { budget: 300 } }
@epochs 2
@order 0642268e668d5562e22ae6217e7444c0
@content 08510c0b49e11d14a34794f9866d8b69

== BatchByLengthInWindows
seed: 42
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { repeat { count: 3 } }
stages { batch_by_length { budget: 256 window: 100 max_rows: 20 multiple: 8 padding { value: -1 } } }
@replicas 4
@replica 3
@order 04b83b3f635f19e36d69a2b82878eccd
@content 27ce1c7964bcd73454b42dd43dd213cb

== BatchByLengthRaggedInOrder
seed: 42
stages { custom_source { name: "notes" } }
stages { shuffle {} }
stages { repeat {} }
stages { batch_by_length { budget: 200 window: 1 ragged: true } }
@start_step 95
@steps 30
@order 339cc221a4aff7208d93d147436171cc
@content 0d935a6dd2cd5d214378b5152cff67c9

== LanesMixInPhasesAndPack
seed: 42
lanes: 6
stages { sample_from_datasets {
  inputs { weight: 3 stages { custom_source { name: "docs" } } stages { shuffle {} } stages { repeat {} } }
  inputs { weight: 1 stages { custom_source { name: "notes" } } stages { repeat {} } }
  phases { start: 500 weights: [1, 1] }
  window: 16
} }
stages { pack { length: 50 method: BEST_FIT window: 20 } }
stages { take { count: 1000 } }
stages { batch { size: 12 } }
@start_step 5
@order e5f867cbeee9cd747fba2b8da84d9e9e
@content 12a52155e1795e3e6f90354896d3cdd6

== LanesLeaveDrawsAlone
seed: 42
lanes: 3
stages { range { count: 20 } }
stages { shuffle {} }
stages { map { name: "draw" outputs { name: "drawn" dtype: FLOAT64 shape: 11 } } }
stages { batch { size: 6 } }
@order fcb094e2e5d49d550e090c0e5b698b76
@content 680351cf956acfcd54e84747533bb475

== BatchSizesInPhases
seed: 42
stages { range { count: 200 } }
stages { shuffle {} }
stages { batch { size: 4 phases { start_step: 5 size: 9 } phases { epoch: 1 start_step: 3 size: 31 } remainder: DROP } }
@epochs 3
@replicas 3
@replica 1
@order 0476f9ea27804f2431026a3b4256a0bf
@content 63c4a1579eac9e600f3c3ce255379fdc

== LanesDealBatchSizesInPhases
seed: 42
lanes: 6
stages { range { count: 200 } }
stages { shuffle {} }
stages { batch { size: 4 phases { start_step: 5 size: 9 } phases { epoch: 1 start_step: 3 size: 31 } } }
@epochs 3
@order 35726b6fa42598976628e2c46f0edc59
@content 0921667b04638f7051764253284b56a7

== MixByLengthInPhasesUntilDry
seed: 42
stages { sample_from_datasets {
  inputs { weight: 0.7 stages { custom_source { name: "docs" } } stages { shuffle {} } }
  inputs { weight: 0.3 stages { custom_source { name: "notes" } } stages { shuffle {} } }
  phases { start: 100 weights: [1, 2] }
  weight_by_length: "value"
} }
stages { pack { length: 50 } }
stages { batch { size: 12 } }
@order de07cc70719587b8ddaea0c92df937da
@content d49e2cbb8ea1bf4eba1563a2740254c0

== LanesMixByLength
seed: 42
lanes: 3
stages { sample_from_datasets {
  inputs { weight: 5 stages { custom_source { name: "docs" } } stages { shuffle {} } stages { repeat {} } }
  inputs { weight: 1 stages { custom_source { name: "notes" } } stages { shuffle {} } stages { repeat {} } }
  weight_by_length: "value"
} }
stages { take { count: 900 } }
stages { padded_batch { size: 10 } }
@order 9240788898005ab5b026cf24e4cfd010
@content 8d3cfc01048b6043abf20180c7d3e6c3

== HistoryOfASourceThatGrew
seed: 42
history {
  growth { source: "notes" records: 30 until_pass: 2 }
  growth { source: "notes" records: 70 until_epoch: 1 }
}
stages { custom_source { name: "notes" } }
stages { pack { length: 32 } }
stages { shuffle {} }
stages { repeat { count: 3 } }
stages { batch { size: 8 } }
@epochs 2
@order 71d9fc8b46d2ec647ac2d53b180136ae
@content d8c7e241482d572c276a75282f721a23

== HistoryOfPackLengthsInLanes
seed: 42
lanes: 3
history { pack_lengths { length: 16 until_step: 4 } pack_lengths { length: 20 until_step: 9 } }
stages { custom_source { name: "docs" } }
stages { shuffle {} }
stages { pack { length: 48 } }
stages { batch { size: 4 phases { start_step: 6 size: 7 } } }
@start_step 9
@epochs 2
@order 58e5a9c4085eb061d896c2086f19e1f2
@content df107328706817ea9d718c6e013df920

)"
