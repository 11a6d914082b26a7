// What tf.data gives, as written by `compare.py --update`. Do not edit.
//
// A case is "== NAME", a spec, and a line "> " for each batch.
R"(
== Range
stages { range { count: 4 start: -2 } }
stages { batch { size: 1 } }
> value int64 [1] -2
> value int64 [1] -1
> value int64 [1] 0
> value int64 [1] 1

== RangeEmpty
stages { range { count: 0 start: 0 } }
stages { batch { size: 2 } }

== Batch
stages { range { count: 10 start: 0 } }
stages { batch { size: 4 } }
> value int64 [4] 0 1 2 3
> value int64 [4] 4 5 6 7
> value int64 [2] 8 9

== BatchExact
stages { range { count: 10 start: 0 } }
stages { batch { size: 5 } }
> value int64 [5] 0 1 2 3 4
> value int64 [5] 5 6 7 8 9

== BatchDrop
stages { range { count: 10 start: 0 } }
stages { batch { size: 4 remainder: DROP } }
> value int64 [4] 0 1 2 3
> value int64 [4] 4 5 6 7

== BatchLargerThanData
stages { range { count: 10 start: 0 } }
stages { batch { size: 11 } }
> value int64 [10] 0 1 2 3 4 5 6 7 8 9

== BatchDropsEverything
stages { range { count: 10 start: 0 } }
stages { batch { size: 11 remainder: DROP } }

== Take
stages { range { count: 10 start: 0 } }
stages { take { count: 7 } }
stages { batch { size: 3 } }
> value int64 [3] 0 1 2
> value int64 [3] 3 4 5
> value int64 [1] 6

== TakeNone
stages { range { count: 10 start: 0 } }
stages { take { count: 0 } }
stages { batch { size: 3 } }

== TakeTooMany
stages { range { count: 10 start: 0 } }
stages { take { count: 99 } }
stages { batch { size: 8 } }
> value int64 [8] 0 1 2 3 4 5 6 7
> value int64 [2] 8 9

== Skip
stages { range { count: 10 start: 0 } }
stages { skip { count: 3 } }
stages { batch { size: 4 } }
> value int64 [4] 3 4 5 6
> value int64 [3] 7 8 9

== SkipTooMany
stages { range { count: 10 start: 0 } }
stages { skip { count: 99 } }
stages { batch { size: 4 } }

== Repeat
stages { range { count: 10 start: 0 } }
stages { repeat { count: 3 } }
stages { batch { size: 8 } }
> value int64 [8] 0 1 2 3 4 5 6 7
> value int64 [8] 8 9 0 1 2 3 4 5
> value int64 [8] 6 7 8 9 0 1 2 3
> value int64 [6] 4 5 6 7 8 9

== RepeatNever
stages { range { count: 10 start: 0 } }
stages { repeat { count: 0 } }
stages { batch { size: 8 } }

== RepeatEndless
stages { range { count: 3 start: 0 } }
stages { repeat {  } }
stages { skip { count: 100 } }
stages { take { count: 8 } }
stages { batch { size: 5 } }
> value int64 [5] 1 2 0 1 2
> value int64 [3] 0 1 2

== RepeatEmpty
stages { range { count: 0 start: 0 } }
stages { repeat {  } }
stages { batch { size: 2 } }

== Shard
stages { range { count: 10 start: 0 } }
stages { shard { count: 3 index: 1 } }
stages { batch { size: 2 } }
> value int64 [2] 1 4
> value int64 [1] 7

== ShardPastTheEnd
stages { range { count: 10 start: 0 } }
stages { shard { count: 20 index: 15 } }
stages { batch { size: 2 } }

== ShardAcrossRepeats
stages { range { count: 10 start: 0 } }
stages { repeat { count: 3 } }
stages { shard { count: 4 index: 3 } }
stages { batch { size: 4 } }
> value int64 [4] 3 7 1 5
> value int64 [3] 9 3 7

== Concatenate
stages { concatenate { inputs {
stages { range { count: 3 start: 0 } }
} inputs {
stages { range { count: 4 start: 100 } }
}  } }
stages { batch { size: 5 } }
> value int64 [5] 0 1 2 100 101
> value int64 [2] 102 103

== ConcatenateEmpty
stages { concatenate { inputs {
stages { range { count: 0 start: 0 } }
} inputs {
stages { range { count: 4 start: 100 } }
}  } }
stages { batch { size: 3 } }
> value int64 [3] 100 101 102
> value int64 [1] 103

== Zip
stages { zip { inputs {
stages { range { count: 10 start: 0 } }
} inputs {
stages { range { count: 7 start: 50 } }
stages { rename { name: "b" } }
}  } }
stages { batch { size: 4 } }
> b int64 [4] 50 51 52 53 | value int64 [4] 0 1 2 3
> b int64 [3] 54 55 56 | value int64 [3] 4 5 6

== ZipEndless
stages { zip { inputs {
stages { range { count: 10 start: 0 } }
} inputs {
stages { range { count: 3 start: 0 } }
stages { repeat {  } }
stages { rename { name: "b" } }
}  } }
stages { batch { size: 4 } }
> b int64 [4] 0 1 2 0 | value int64 [4] 0 1 2 3
> b int64 [4] 1 2 0 1 | value int64 [4] 4 5 6 7
> b int64 [2] 2 0 | value int64 [2] 8 9

== Enumerate
stages { range { count: 10 start: 0 } }
stages { skip { count: 4 } }
stages { enumerate { start: -2 } }
stages { batch { size: 4 } }
> index int64 [4] -2 -1 0 1 | value int64 [4] 4 5 6 7
> index int64 [2] 2 3 | value int64 [2] 8 9

== EnumerateRepeats
stages { range { count: 3 start: 0 } }
stages { repeat { count: 2 } }
stages { enumerate { start: 0 } }
stages { repeat { count: 2 } }
stages { batch { size: 7 } }
> index int64 [7] 0 1 2 3 4 5 0 | value int64 [7] 0 1 2 0 1 2 0
> index int64 [5] 1 2 3 4 5 | value int64 [5] 1 2 0 1 2

== FilterByValue
stages { range { count: 10 start: 0 } }
stages { filter { min: 2 max: 6 } }
stages { batch { size: 3 } }
> value int64 [3] 2 3 4
> value int64 [2] 5 6

== FilterByPredicate
stages { range { count: 10 start: 0 } }
stages { repeat { count: 2 } }
stages { filter { predicate: "odd" } }
stages { batch { size: 4 } }
> value int64 [4] 1 3 5 7
> value int64 [4] 9 1 3 5
> value int64 [2] 7 9

== FilterEverything
stages { range { count: 10 start: 0 } }
stages { filter { min: 99 } }
stages { repeat {  } }
stages { batch { size: 3 } }

== Interleave
stages { interleave { inputs {
stages { range { count: 1 start: 1 } }
stages { repeat { count: 6 } }
} inputs {
stages { range { count: 1 start: 2 } }
stages { repeat { count: 6 } }
} inputs {
stages { range { count: 1 start: 3 } }
stages { repeat { count: 6 } }
} inputs {
stages { range { count: 1 start: 4 } }
stages { repeat { count: 6 } }
} inputs {
stages { range { count: 1 start: 5 } }
stages { repeat { count: 6 } }
} cycle_length: 2 block_length: 4 } }
stages { batch { size: 10 } }
> value int64 [10] 1 1 1 1 2 2 2 2 1 1
> value int64 [10] 2 2 3 3 3 3 4 4 4 4
> value int64 [10] 3 3 4 4 5 5 5 5 5 5

== InterleaveWholeBlocks
stages { interleave { inputs {
stages { range { count: 4 start: 0 } }
} inputs {
stages { range { count: 2 start: 100 } }
} inputs {
stages { range { count: 6 start: 200 } }
} inputs {
stages { range { count: 2 start: 300 } }
} cycle_length: 2 block_length: 2 } }
stages { batch { size: 8 } }
> value int64 [8] 0 1 100 101 2 3 200 201
> value int64 [6] 300 301 202 203 204 205

== InterleaveEmpty
stages { interleave { inputs {
stages { range { count: 0 start: 0 } }
} inputs {
stages { range { count: 3 start: 100 } }
} inputs {
stages { range { count: 0 start: 200 } }
} inputs {
stages { range { count: 0 start: 300 } }
} inputs {
stages { range { count: 2 start: 400 } }
} cycle_length: 2 block_length: 1 } }
stages { batch { size: 8 } }
> value int64 [5] 100 101 102 400 401

== InterleaveOneAtATime
stages { interleave { inputs {
stages { range { count: 2 start: 0 } }
} inputs {
stages { range { count: 3 start: 100 } }
} inputs {
stages { range { count: 1 start: 200 } }
} cycle_length: 1 block_length: 2 } }
stages { batch { size: 8 } }
> value int64 [6] 0 1 100 101 102 200

== InterleaveEndless
stages { interleave { inputs {
stages { range { count: 2 start: -2 } }
stages { repeat {  } }
} inputs {
stages { range { count: 3 start: 0 } }
} inputs {
stages { range { count: 2 start: 100 } }
} cycle_length: 2 block_length: 2 } }
stages { take { count: 20 } }
stages { batch { size: 8 } }
> value int64 [8] -2 -1 0 1 -2 -1 2 -2
> value int64 [8] -1 100 101 -2 -1 -2 -1 -2
> value int64 [4] -1 -2 -1 -2

== Choose
stages { choose_from_datasets { inputs {
stages { range { count: 5 start: 0 } }
} inputs {
stages { range { count: 5 start: 100 } }
} choices: [0, 1, 1, 0] repeat { count: 1 } } }
stages { batch { size: 3 } }
> value int64 [3] 0 100 101
> value int64 [1] 1

== ChooseStopsByDefault
stages { choose_from_datasets { inputs {
stages { range { count: 2 start: 0 } }
} inputs {
stages { range { count: 9 start: 100 } }
} choices: [1, 0, 1] repeat {  } } }
stages { batch { size: 4 } }
> value int64 [4] 100 0 101 102
> value int64 [3] 1 103 104

== ChoosePassesOn
stages { choose_from_datasets { inputs {
stages { range { count: 2 start: 0 } }
} inputs {
stages { range { count: 9 start: 100 } }
} choices: [1, 0, 1] repeat {  } stop_on_empty_dataset: false } }
stages { batch { size: 4 } }
> value int64 [4] 100 0 101 102
> value int64 [4] 1 103 104 105
> value int64 [3] 106 107 108

== InterleaveRandom0
stages { interleave { inputs {
stages { range { count: 6 start: 0 } }
} inputs {
stages { range { count: 6 start: 100 } }
} inputs {
stages { range { count: 0 start: 200 } }
} inputs {
stages { range { count: 4 start: 300 } }
} inputs {
stages { range { count: 8 start: 400 } }
} cycle_length: 4 block_length: 4 } }
stages { batch { size: 16 } }
> value int64 [16] 0 1 2 3 100 101 102 103 300 301 302 303 4 5 104 105
> value int64 [8] 400 401 402 403 404 405 406 407

== ChooseRandom0
stages { choose_from_datasets { inputs {
stages { range { count: 6 start: 0 } }
} inputs {
stages { range { count: 6 start: 100 } }
} inputs {
stages { range { count: 0 start: 200 } }
} choices: [2, 2, 2, 1, 2] repeat { count: 3 } stop_on_empty_dataset: true } }
stages { batch { size: 16 } }

== InterleaveRandom1
stages { interleave { inputs {
stages { range { count: 3 start: 0 } }
} inputs {
stages { range { count: 8 start: 100 } }
} inputs {
stages { range { count: 2 start: 200 } }
} inputs {
stages { range { count: 4 start: 300 } }
} inputs {
stages { range { count: 2 start: 400 } }
} cycle_length: 1 block_length: 3 } }
stages { batch { size: 16 } }
> value int64 [16] 0 1 2 100 101 102 103 104 105 106 107 200 201 300 301 302
> value int64 [3] 303 400 401

== ChooseRandom1
stages { choose_from_datasets { inputs {
stages { range { count: 3 start: 0 } }
} inputs {
stages { range { count: 8 start: 100 } }
} inputs {
stages { range { count: 2 start: 200 } }
} choices: [2, 1, 2, 1, 0] repeat { count: 3 } stop_on_empty_dataset: false } }
stages { batch { size: 16 } }
> value int64 [11] 200 100 201 101 0 102 103 1 104 105 2

== InterleaveRandom2
stages { interleave { inputs {
stages { range { count: 1 start: 0 } }
} inputs {
stages { range { count: 1 start: 100 } }
} inputs {
stages { range { count: 5 start: 200 } }
} inputs {
stages { range { count: 7 start: 300 } }
} inputs {
stages { range { count: 8 start: 400 } }
} cycle_length: 1 block_length: 3 } }
stages { batch { size: 16 } }
> value int64 [16] 0 100 200 201 202 203 204 300 301 302 303 304 305 306 400 401
> value int64 [6] 402 403 404 405 406 407

== ChooseRandom2
stages { choose_from_datasets { inputs {
stages { range { count: 1 start: 0 } }
} inputs {
stages { range { count: 1 start: 100 } }
} inputs {
stages { range { count: 5 start: 200 } }
} choices: [1, 1, 2, 2, 1] repeat { count: 3 } stop_on_empty_dataset: true } }
stages { batch { size: 16 } }
> value int64 [1] 100

== InterleaveRandom3
stages { interleave { inputs {
stages { range { count: 8 start: 0 } }
} inputs {
stages { range { count: 4 start: 100 } }
} inputs {
stages { range { count: 0 start: 200 } }
} inputs {
stages { range { count: 8 start: 300 } }
} inputs {
stages { range { count: 0 start: 400 } }
} cycle_length: 1 block_length: 4 } }
stages { batch { size: 16 } }
> value int64 [16] 0 1 2 3 4 5 6 7 100 101 102 103 300 301 302 303
> value int64 [4] 304 305 306 307

== ChooseRandom3
stages { choose_from_datasets { inputs {
stages { range { count: 8 start: 0 } }
} inputs {
stages { range { count: 4 start: 100 } }
} inputs {
stages { range { count: 0 start: 200 } }
} choices: [2, 2, 1, 1, 2] repeat { count: 3 } stop_on_empty_dataset: false } }
stages { batch { size: 16 } }
> value int64 [4] 100 101 102 103

== InterleaveRandom4
stages { interleave { inputs {
stages { range { count: 5 start: 0 } }
} inputs {
stages { range { count: 3 start: 100 } }
} inputs {
stages { range { count: 5 start: 200 } }
} inputs {
stages { range { count: 1 start: 300 } }
} inputs {
stages { range { count: 3 start: 400 } }
} cycle_length: 5 block_length: 2 } }
stages { batch { size: 16 } }
> value int64 [16] 0 1 100 101 200 201 300 400 401 2 3 102 202 203 402 4
> value int64 [1] 204

== ChooseRandom4
stages { choose_from_datasets { inputs {
stages { range { count: 5 start: 0 } }
} inputs {
stages { range { count: 3 start: 100 } }
} inputs {
stages { range { count: 5 start: 200 } }
} choices: [0, 2, 2, 1, 0] repeat { count: 3 } stop_on_empty_dataset: true } }
stages { batch { size: 16 } }
> value int64 [12] 0 200 201 100 1 2 202 203 101 3 4 204

== InterleaveRandom5
stages { interleave { inputs {
stages { range { count: 5 start: 0 } }
} inputs {
stages { range { count: 8 start: 100 } }
} inputs {
stages { range { count: 7 start: 200 } }
} inputs {
stages { range { count: 1 start: 300 } }
} inputs {
stages { range { count: 4 start: 400 } }
} cycle_length: 5 block_length: 3 } }
stages { batch { size: 16 } }
> value int64 [16] 0 1 2 100 101 102 200 201 202 300 400 401 402 3 4 103
> value int64 [9] 104 105 203 204 205 403 106 107 206

== ChooseRandom5
stages { choose_from_datasets { inputs {
stages { range { count: 5 start: 0 } }
} inputs {
stages { range { count: 8 start: 100 } }
} inputs {
stages { range { count: 7 start: 200 } }
} choices: [2, 1, 2, 1, 2] repeat { count: 3 } stop_on_empty_dataset: false } }
stages { batch { size: 16 } }
> value int64 [13] 200 100 201 101 202 203 102 204 103 205 206 104 105

== InterleaveRandom6
stages { interleave { inputs {
stages { range { count: 8 start: 0 } }
} inputs {
stages { range { count: 4 start: 100 } }
} inputs {
stages { range { count: 7 start: 200 } }
} inputs {
stages { range { count: 1 start: 300 } }
} inputs {
stages { range { count: 6 start: 400 } }
} cycle_length: 3 block_length: 2 } }
stages { batch { size: 16 } }
> value int64 [16] 0 1 100 101 200 201 2 3 102 103 202 203 4 5 204 205
> value int64 [10] 6 7 300 206 400 401 402 403 404 405

== ChooseRandom6
stages { choose_from_datasets { inputs {
stages { range { count: 8 start: 0 } }
} inputs {
stages { range { count: 4 start: 100 } }
} inputs {
stages { range { count: 7 start: 200 } }
} choices: [0, 0, 0, 1, 1] repeat { count: 3 } stop_on_empty_dataset: true } }
stages { batch { size: 16 } }
> value int64 [12] 0 1 2 100 101 3 4 5 102 103 6 7

== InterleaveRandom7
stages { interleave { inputs {
stages { range { count: 7 start: 0 } }
} inputs {
stages { range { count: 1 start: 100 } }
} inputs {
stages { range { count: 1 start: 200 } }
} inputs {
stages { range { count: 2 start: 300 } }
} inputs {
stages { range { count: 2 start: 400 } }
} cycle_length: 1 block_length: 1 } }
stages { batch { size: 16 } }
> value int64 [13] 0 1 2 3 4 5 6 100 200 300 301 400 401

== ChooseRandom7
stages { choose_from_datasets { inputs {
stages { range { count: 7 start: 0 } }
} inputs {
stages { range { count: 1 start: 100 } }
} inputs {
stages { range { count: 1 start: 200 } }
} choices: [2, 2, 1, 1, 2] repeat { count: 3 } stop_on_empty_dataset: false } }
stages { batch { size: 16 } }
> value int64 [2] 200 100

== BatchOfMatrices
stages { custom_source { name: "grids" } }
stages { batch { size: 2 } }
> value int32 [2,3,2] 0 1 2 3 4 5 6 7 8 9 10 11
> value int32 [2,3,2] 12 13 14 15 16 17 18 19 20 21 22 23
> value int32 [1,3,2] 24 25 26 27 28 29

== RaggedBatch
stages { custom_source { name: "documents" } }
stages { take { count: 7 } }
stages { batch { size: 3 } }
> value int32 offsets(0,3,13,19) [19] 0 1 2 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25
> value int32 offsets(0,2,11,16) [16] 30 31 40 41 42 43 44 45 46 47 48 50 51 52 53 54
> value int32 offsets(0,1) [1] 60

== FilterByLength
stages { custom_source { name: "documents" } }
stages { filter { min_length: 9 } }
stages { batch { size: 3 } }
> value int32 offsets(0,10,19,29) [29] 10 11 12 13 14 15 16 17 18 19 40 41 42 43 44 45 46 47 48 120 121 122 123 124 125 126 127 128 129
> value int32 offsets(0,9,19) [19] 150 151 152 153 154 155 156 157 158 230 231 232 233 234 235 236 237 238 239

== Unbatch
stages { custom_source { name: "grids" } }
stages { unbatch {  } }
stages { batch { size: 4 } }
> value int32 [4,2] 0 1 2 3 4 5 6 7
> value int32 [4,2] 8 9 10 11 12 13 14 15
> value int32 [4,2] 16 17 18 19 20 21 22 23
> value int32 [3,2] 24 25 26 27 28 29

== UnbatchVariable
stages { custom_source { name: "documents" } }
stages { take { count: 6 } }
stages { unbatch {  } }
stages { batch { size: 9 } }
> value int32 [9] 0 1 2 10 11 12 13 14 15
> value int32 [9] 16 17 18 19 20 21 22 23 24
> value int32 [9] 25 30 31 40 41 42 43 44 45
> value int32 [8] 46 47 48 50 51 52 53 54

== FlatMap
stages { range { count: 5 start: 0 } }
stages { map { name: "count_up" outputs { name: "value" dtype: INT64 shape: -1 } } }
stages { unbatch {  } }
stages { batch { size: 4 } }
> value int64 [4] 0 0 1 0
> value int64 [4] 1 2 0 1
> value int64 [2] 2 3

== FlatMapKeepsALabel
stages { custom_source { name: "documents" } }
stages { take { count: 4 } }
stages { enumerate { start: 0 } }
stages { unbatch { features: "value" } }
stages { batch { size: 8 } }
> index int64 [8] 0 0 0 1 1 1 1 1 | value int32 [8] 0 1 2 10 11 12 13 14
> index int64 [8] 1 1 1 1 1 2 2 2 | value int32 [8] 15 16 17 18 19 20 21 22
> index int64 [5] 2 2 2 3 3 | value int32 [5] 23 24 25 30 31

== PaddedBatch
stages { custom_source { name: "documents" } }
stages { take { count: 8 } }
stages { padded_batch { size: 3 padding { length: 0 value: 0 } } }
> value int32 [3,10] 0 1 2 0 0 0 0 0 0 0 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 0 0 0 0 | value_length int32 [3] 3 10 6
> value int32 [3,9] 30 31 0 0 0 0 0 0 0 40 41 42 43 44 45 46 47 48 50 51 52 53 54 0 0 0 0 | value_length int32 [3] 2 9 5
> value int32 [2,8] 60 0 0 0 0 0 0 0 70 71 72 73 74 75 76 77 | value_length int32 [2] 1 8

== PaddedBatchFixed
stages { custom_source { name: "documents" } }
stages { take { count: 5 } }
stages { padded_batch { size: 2 padding { length: 12 value: -1 } remainder: DROP } }
> value int32 [2,12] 0 1 2 -1 -1 -1 -1 -1 -1 -1 -1 -1 10 11 12 13 14 15 16 17 18 19 -1 -1 | value_length int32 [2] 3 10
> value int32 [2,12] 20 21 22 23 24 25 -1 -1 -1 -1 -1 -1 30 31 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 | value_length int32 [2] 6 2

== PaddedBatchOfEmptyRows
stages { custom_source { name: "documents" } }
stages { shard { count: 11 index: 9 } }
stages { padded_batch { size: 2 padding { length: 0 value: 0 } } }
> value int32 [2,0] | value_length int32 [2] 0 0

== Buckets
stages { custom_source { name: "documents" } }
stages { bucket_by_sequence_length { boundaries: [3, 7] batch_sizes: [4, 3, 2] } }
> value int32 [2,10] 10 11 12 13 14 15 16 17 18 19 40 41 42 43 44 45 46 47 48 0 | value_length int32 [2] 10 9
> value int32 [3,6] 0 1 2 0 0 0 20 21 22 23 24 25 50 51 52 53 54 0 | value_length int32 [3] 3 6 5
> value int32 [2,8] 70 71 72 73 74 75 76 77 100 101 102 103 104 105 106 0 | value_length int32 [2] 8 7
> value int32 [3,6] 80 81 82 83 0 0 110 111 112 0 0 0 130 131 132 133 134 135 | value_length int32 [3] 4 3 6
> value int32 [4,2] 30 31 60 0 0 0 140 141 | value_length int32 [4] 2 1 0 2
> value int32 [2,10] 120 121 122 123 124 125 126 127 128 129 150 151 152 153 154 155 156 157 158 0 | value_length int32 [2] 10 9
> value int32 [2,8] 180 181 182 183 184 185 186 187 210 211 212 213 214 215 216 0 | value_length int32 [2] 8 7
> value int32 [3,5] 160 161 162 163 164 190 191 192 193 0 220 221 222 0 0 | value_length int32 [3] 5 4 3
> value int32 [2,1] 170 0 | value_length int32 [2] 1 0
> value int32 [1,10] 230 231 232 233 234 235 236 237 238 239 | value_length int32 [1] 10

== BucketsDrop
stages { custom_source { name: "documents" } }
stages { bucket_by_sequence_length { boundaries: [3, 7] batch_sizes: [4, 5, 2] remainder: DROP } }
> value int32 [2,10] 10 11 12 13 14 15 16 17 18 19 40 41 42 43 44 45 46 47 48 0 | value_length int32 [2] 10 9
> value int32 [2,8] 70 71 72 73 74 75 76 77 100 101 102 103 104 105 106 0 | value_length int32 [2] 8 7
> value int32 [5,6] 0 1 2 0 0 0 20 21 22 23 24 25 50 51 52 53 54 0 80 81 82 83 0 0 110 111 112 0 0 0 | value_length int32 [5] 3 6 5 4 3
> value int32 [4,2] 30 31 60 0 0 0 140 141 | value_length int32 [4] 2 1 0 2
> value int32 [2,10] 120 121 122 123 124 125 126 127 128 129 150 151 152 153 154 155 156 157 158 0 | value_length int32 [2] 10 9
> value int32 [2,8] 180 181 182 183 184 185 186 187 210 211 212 213 214 215 216 0 | value_length int32 [2] 8 7

== BucketsNeverFull
stages { custom_source { name: "documents" } }
stages { take { count: 9 } }
stages { bucket_by_sequence_length { boundaries: [1, 2, 8] batch_sizes: [9, 9, 9, 9] } }
> value int32 [1,1] 60 | value_length int32 [1] 1
> value int32 [5,6] 0 1 2 0 0 0 20 21 22 23 24 25 30 31 0 0 0 0 50 51 52 53 54 0 80 81 82 83 0 0 | value_length int32 [5] 3 6 2 5 4
> value int32 [3,10] 10 11 12 13 14 15 16 17 18 19 40 41 42 43 44 45 46 47 48 0 70 71 72 73 74 75 76 77 0 0 | value_length int32 [3] 10 9 8

== BucketsToBoundary
stages { custom_source { name: "documents" } }
stages { bucket_by_sequence_length { boundaries: [4, 12] batch_sizes: [3, 5, 1] pad_to_boundary: true } }
> value int32 [3,3] 0 1 2 30 31 0 60 0 0 | value_length int32 [3] 3 2 1
> value int32 [5,11] 10 11 12 13 14 15 16 17 18 19 0 20 21 22 23 24 25 0 0 0 0 0 40 41 42 43 44 45 46 47 48 0 0 50 51 52 53 54 0 0 0 0 0 0 70 71 72 73 74 75 76 77 0 0 0 | value_length int32 [5] 10 6 9 5 8
> value int32 [3,3] 0 0 0 110 111 112 140 141 0 | value_length int32 [3] 0 3 2
> value int32 [5,11] 80 81 82 83 0 0 0 0 0 0 0 100 101 102 103 104 105 106 0 0 0 0 120 121 122 123 124 125 126 127 128 129 0 130 131 132 133 134 135 0 0 0 0 0 150 151 152 153 154 155 156 157 158 0 0 | value_length int32 [5] 4 7 10 6 9
> value int32 [3,3] 170 0 0 0 0 0 220 221 222 | value_length int32 [3] 1 0 3
> value int32 [5,11] 160 161 162 163 164 0 0 0 0 0 0 180 181 182 183 184 185 186 187 0 0 0 190 191 192 193 0 0 0 0 0 0 0 210 211 212 213 214 215 216 0 0 0 0 230 231 232 233 234 235 236 237 238 239 0 | value_length int32 [5] 5 8 4 7 10

== Map
stages { range { count: 5 start: 0 } }
stages { map { name: "square" outputs { name: "square" dtype: INT64 } } }
stages { batch { size: 3 } }
> square int64 [3] 0 1 4 | value int64 [3] 0 1 2
> square int64 [2] 9 16 | value int64 [2] 3 4

== Select
stages { range { count: 5 start: 0 } }
stages { map { name: "square" outputs { name: "square" dtype: INT64 } } }
stages { select { features: "square" } }
stages { batch { size: 3 } }
> square int64 [3] 0 1 4
> square int64 [2] 9 16

== Normalize
stages { custom_source { name: "reals" } }
stages { normalize { scale: 0.1 mean: 0.4 stddev: 0.3 } }
stages { batch { size: 6 } }
> value float32 [6] c1580000 c1311111 c10a2223 c0c66666 c0711111 bfaaaaab
> value float32 [6] 3f8ccccd 40622223 40beeef1 41066666 412d5555 41544446

== CastAfterBatch
stages { range { count: 5 start: 0 } }
stages { batch { size: 3 } }
stages { cast { dtype: FLOAT32 } }
> value float32 [3] 0 3f800000 40000000
> value float32 [2] 40400000 40800000

== Cache
stages { range { count: 5 start: 0 } }
stages { map { name: "square" outputs { name: "square" dtype: INT64 } } }
stages { cache {  } }
stages { repeat { count: 2 } }
stages { batch { size: 4 } }
> square int64 [4] 0 1 4 9 | value int64 [4] 0 1 2 3
> square int64 [4] 16 0 1 4 | value int64 [4] 4 0 1 2
> square int64 [2] 9 16 | value int64 [2] 3 4

== Prefetch
stages { range { count: 5 start: 0 } }
stages { batch { size: 2 } }
stages { prefetch { depth: 2 } }
> value int64 [2] 0 1
> value int64 [2] 2 3
> value int64 [1] 4

== CastRealsToBool
stages { custom_source { name: "reals" } }
stages { cast { dtype: BOOL } }
stages { batch { size: 12 } }
> value bool [12] 1 1 1 1 1 0 1 1 1 1 1 1

== CastRealsToInt8
stages { custom_source { name: "reals" } }
stages { cast { dtype: INT8 } }
stages { batch { size: 12 } }
> value int8 [12] -36 -29 -21 -14 -7 0 7 14 21 29 36 43

== CastRealsToInt64
stages { custom_source { name: "reals" } }
stages { cast { dtype: INT64 } }
stages { batch { size: 12 } }
> value int64 [12] -36 -29 -21 -14 -7 0 7 14 21 29 36 43

== CastRealsToFloat16
stages { custom_source { name: "reals" } }
stages { cast { dtype: FLOAT16 } }
stages { batch { size: 12 } }
> value float16 [12] d090 cf4d cd7a cb4d c74d 0 474d 4b4d 4d7a 4f4d 5090 517a

== CastRealsToBfloat16
stages { custom_source { name: "reals" } }
stages { cast { dtype: BFLOAT16 } }
stages { batch { size: 12 } }
> value bfloat16 [12] c212 c1ea c1af c16a c0ea 0 40ea 416a 41af 41ea 4212 422f

== CastRealsToFloat64
stages { custom_source { name: "reals" } }
stages { cast { dtype: FLOAT64 } }
stages { batch { size: 12 } }
> value float64 [12] c042400000000000 c03d333340000000 c035e66680000000 c02d333340000000 c01d333340000000 0 401d333340000000 402d333340000000 4035e66680000000 403d333340000000 4042400000000000 4045e66680000000

== CastIntegersToUint8
stages { range { count: 700 start: -301 } }
stages { shard { count: 67 index: 0 } }
stages { cast { dtype: UINT8 } }
stages { batch { size: 12 } }
> value uint8 [11] 211 22 89 156 223 34 101 168 235 46 113

== CastIntegersToInt8
stages { range { count: 700 start: -301 } }
stages { shard { count: 67 index: 0 } }
stages { cast { dtype: INT8 } }
stages { batch { size: 12 } }
> value int8 [11] -45 22 89 -100 -33 34 101 -88 -21 46 113

== CastIntegersToUint32
stages { range { count: 700 start: -301 } }
stages { shard { count: 67 index: 0 } }
stages { cast { dtype: UINT32 } }
stages { batch { size: 12 } }
> value uint32 [11] 4294966995 4294967062 4294967129 4294967196 4294967263 34 101 168 235 302 369

== CastIntegersToBfloat16
stages { range { count: 700 start: -301 } }
stages { shard { count: 67 index: 0 } }
stages { cast { dtype: BFLOAT16 } }
stages { batch { size: 12 } }
> value bfloat16 [11] c396 c36a c327 c2c8 c204 4208 42ca 4328 436b 4397 43b8

)"
