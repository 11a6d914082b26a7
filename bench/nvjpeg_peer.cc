// nvjpeg_peer FOLDER: how fast nvJPEG decodes a folder's JPEGs from memory to
// RGB on GPU 0, with nothing else to do. It needs only CUDA's own libraries:
//
//   nvcc -std=c++20 -O2 nvjpeg_peer.cc -lnvjpeg -o nvjpeg_peer

#include <nvjpeg.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

struct Photo {
  std::vector<unsigned char> bytes;
  size_t width = 0;
  size_t height = 0;
};

void OrDie(int status, const char* doing) {
  if (status == 0) return;
  std::fprintf(stderr, "failed to %s: error %d\n", doing, status);
  std::exit(2);
}

std::vector<Photo> ReadPhotos(const char* folder) {
  nvjpegHandle_t handle;
  OrDie(nvjpegCreateSimple(&handle), "start nvJPEG");
  std::vector<Photo> photos;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::vector<unsigned char> bytes(entry.file_size());
    std::ifstream(entry.path(), std::ios::binary)
        .read(reinterpret_cast<char*>(bytes.data()), bytes.size());
    int components, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
    nvjpegChromaSubsampling_t sampling;
    OrDie(nvjpegGetImageInfo(handle, bytes.data(), bytes.size(), &components,
                             &sampling, widths, heights),
          "read a header");
    photos.push_back({std::move(bytes), static_cast<size_t>(widths[0]),
                      static_cast<size_t>(heights[0])});
  }
  nvjpegDestroy(handle);
  return photos;
}

// Decodes the batch that starts at `first` over and over. Returns images a
// second.
double ThreadRate(nvjpegHandle_t handle, const std::vector<Photo>& photos,
                  size_t first, int batch, std::barrier<>& together) {
  std::vector<const unsigned char*> data;
  std::vector<size_t> sizes;
  std::vector<nvjpegImage_t> outputs(batch);
  size_t bytes = 0;
  for (int i = 0; i < batch; ++i) {
    const Photo& photo = photos[(first + i) % photos.size()];
    data.push_back(photo.bytes.data());
    sizes.push_back(photo.bytes.size());
    outputs[i].pitch[0] = (3 * photo.width + 255) / 256 * 256;
    bytes += outputs[i].pitch[0] * photo.height;
  }
  unsigned char* memory;
  OrDie(cudaMalloc(reinterpret_cast<void**>(&memory), bytes), "allocate");
  for (size_t i = 0, used = 0; i < outputs.size(); ++i) {
    outputs[i].channel[0] = memory + used;
    used += outputs[i].pitch[0] * photos[(first + i) % photos.size()].height;
  }
  cudaStream_t stream;
  nvjpegJpegState_t state;
  OrDie(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
        "make a stream");
  OrDie(nvjpegJpegStateCreate(handle, &state), "make a state");
  OrDie(nvjpegDecodeBatchedInitialize(handle, state, batch, 1,
                                      NVJPEG_OUTPUT_RGBI),
        "prepare a batch");
  const auto decode = [&] {
    OrDie(nvjpegDecodeBatched(handle, state, data.data(), sizes.data(),
                              outputs.data(), stream),
          "decode");
    OrDie(cudaStreamSynchronize(stream), "wait");
  };
  decode();
  decode();
  together.arrive_and_wait();
  const Clock::time_point start = Clock::now();
  std::chrono::duration<double> time{};
  size_t images = 0;
  for (; time.count() < 0.8; time = Clock::now() - start, images += batch)
    decode();
  together.arrive_and_wait();
  nvjpegJpegStateDestroy(state);
  cudaStreamDestroy(stream);
  cudaFree(memory);
  return images / time.count();
}

double Rate(nvjpegHandle_t handle, const std::vector<Photo>& photos,
            int thread_count, int batch) {
  std::barrier together(thread_count);
  std::vector<double> rates(thread_count);
  std::vector<std::thread> threads;
  for (int i = 0; i < thread_count; ++i)
    threads.emplace_back([&, i] {
      rates[i] = ThreadRate(handle, photos, i * batch, batch, together);
    });
  double sum = 0;
  for (int i = 0; i < thread_count; ++i) {
    threads[i].join();
    sum += rates[i];
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "Usage: nvjpeg_peer FOLDER\n");
    return 2;
  }
  const std::vector<Photo> photos = ReadPhotos(argv[1]);
  double best = 0;
  for (const auto& [backend, name] :
       {std::pair{NVJPEG_BACKEND_HARDWARE, "hardware"},
        std::pair{NVJPEG_BACKEND_GPU_HYBRID, "GPU hybrid"}}) {
    nvjpegHandle_t handle;
    if (nvjpegCreateEx(backend, nullptr, nullptr, 0, &handle) != 0) {
      std::printf("nvJPEG %s: not on this GPU\n", name);
      continue;
    }
    for (const int threads : {1, 4, 8, 16}) {
      const double rate = Rate(handle, photos, threads, 256);
      std::printf("nvJPEG %s, %d threads: %.0f images/s\n", name, threads,
                  rate);
      best = std::max(best, rate);
    }
    nvjpegDestroy(handle);
  }
  std::printf("nvJPEG at best: %.0f images/s\n", best);
}
