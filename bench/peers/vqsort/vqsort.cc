// Times Highway's vqsort on the benchmark's pairs: vqsort N RUNS.
// It warms up once, checks every output, and prints the median. With no arguments it prints the version.

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

// The i-th output of SplitMix64 started at state 42.
uint64_t Random(uint64_t i) {
  uint64_t z = 42 + (i + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

hwy::K64V64* AllocateOnHugePages(size_t n) {
  constexpr size_t kHugePage = 2 << 20;
  size_t bytes = (n * sizeof(hwy::K64V64) + kHugePage - 1) / kHugePage * kHugePage;
  void* memory = std::aligned_alloc(kHugePage, bytes);
  if (memory == nullptr) {
    std::perror("aligned_alloc");
    std::exit(1);
  }
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<hwy::K64V64*>(memory);
}

double Pass(const hwy::Sorter& sort, hwy::K64V64* pairs, size_t n) {
  for (size_t i = 0; i < n; i++) {
    pairs[i].key = Random(i);
    pairs[i].value = i;
  }
  auto start = std::chrono::steady_clock::now();
  sort(pairs, n, hwy::SortAscending());
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  for (size_t i = 0; i < n; i++) {
    const hwy::K64V64& pair = pairs[i];
    if (pair.value >= n || pair.key != Random(pair.value) || (i > 0 && pair.key <= pairs[i - 1].key)) {
      std::fprintf(stderr, "wrong output at pair %zu\n", i);
      std::exit(1);
    }
  }
  return elapsed.count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::printf("Highway %d.%d.%d\n", HWY_MAJOR, HWY_MINOR, HWY_PATCH);
    return 0;
  }
  size_t n = std::strtoull(argv[1], nullptr, 10);
  std::vector<double> seconds(std::max(1, std::atoi(argv[2])));
  hwy::K64V64* pairs = AllocateOnHugePages(n);
  hwy::Sorter sort;
  Pass(sort, pairs, n);
  for (double& s : seconds) s = Pass(sort, pairs, n);
  std::sort(seconds.begin(), seconds.end());
  std::printf("%.9f s\n", seconds[seconds.size() / 2]);
}
