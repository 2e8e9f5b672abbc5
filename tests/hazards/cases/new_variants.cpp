// Holds one block from each of the eight forms of operator new and releases them
// with sized, aligned and nothrow deletes, three times. Alignment must hold.
// peak: 16777216
#include <cstdint>
#include <cstdio>
#include <new>

#include "check.h"

int main() {
  constexpr std::size_t size = 2 << 20;
  constexpr std::align_val_t page{4096};
  for (int round = 0; round < 3; round++) {
    void *plain[] = {operator new(size), operator new[](size), operator new(size, std::nothrow),
                                                               operator new[](size, std::nothrow)};
    void *aligned[] = {operator new(size, page), operator new[](size, page),
                                                 operator new(size, page, std::nothrow),
                                                 operator new[](size, page, std::nothrow)};
    for (void *block : plain) CHECK(block);
    for (void *block : aligned) CHECK(block && reinterpret_cast<std::uintptr_t>(block) % 4096 == 0);
    operator delete(plain[0], size);
    operator delete[](plain[1], size);
    operator delete(plain[2], std::nothrow);
    operator delete[](plain[3]);
    operator delete(aligned[0], size, page);
    operator delete[](aligned[1], size, page);
    operator delete(aligned[2], page, std::nothrow);
    operator delete[](aligned[3], page);
  }
  std::puts("ok");
}
