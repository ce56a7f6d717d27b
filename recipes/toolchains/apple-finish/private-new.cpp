// Xcode's programs share the system's libc++. zig links a copy into each library, which would
// export these. They are never run, since a stand-in's wheel is only audited.

#include <cstdlib>
#include <new>

using std::align_val_t;

void * operator new(size_t size) { return malloc(size); }
void * operator new[](size_t size) { return malloc(size); }
void * operator new(size_t size, align_val_t to) { return aligned_alloc(size_t(to), size); }
void * operator new[](size_t size, align_val_t to) { return aligned_alloc(size_t(to), size); }

#define DELETE(...)                                             \
    void operator delete(__VA_ARGS__) noexcept { free(block); } \
    void operator delete[](__VA_ARGS__) noexcept { free(block); }

DELETE(void * block)
DELETE(void * block, size_t)
DELETE(void * block, align_val_t)
DELETE(void * block, size_t, align_val_t)
