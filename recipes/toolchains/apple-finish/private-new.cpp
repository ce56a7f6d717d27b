// Xcode's programs share the system's libc++. zig links a copy into each library, which would
// export these. They are never run, since a stand-in's wheel is only audited.

#include <stdlib.h>

// <new> would declare some of them as visible.
#pragma GCC visibility push(hidden)
namespace std {
enum class align_val_t : size_t {};
struct nothrow_t;
}

using std::align_val_t;
using std::nothrow_t;

// One that is missing here brings in libc++'s own, and the linker then exports them all.
void * operator new(size_t size) { return malloc(size); }
void * operator new[](size_t size) { return malloc(size); }
void * operator new(size_t size, const nothrow_t &) noexcept { return malloc(size); }
void * operator new[](size_t size, const nothrow_t &) noexcept { return malloc(size); }
void * operator new(size_t size, align_val_t to) { return aligned_alloc(size_t(to), size); }
void * operator new[](size_t size, align_val_t to) { return aligned_alloc(size_t(to), size); }

#define DELETE(...)                                             \
    void operator delete(__VA_ARGS__) noexcept { free(block); } \
    void operator delete[](__VA_ARGS__) noexcept { free(block); }

DELETE(void * block)
DELETE(void * block, size_t)
DELETE(void * block, const nothrow_t &)
DELETE(void * block, align_val_t)
DELETE(void * block, size_t, align_val_t)
