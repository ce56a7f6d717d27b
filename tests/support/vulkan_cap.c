// Preloaded, this gives a Vulkan device less memory. The file in VULKAN_CAP holds two numbers of bytes: the size that
// the device reports, and how much it really hands out. It is read each time, so a test can take memory away.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The parts of vulkan_core.h that are needed here.
enum { OUT_OF_DEVICE_MEMORY = -2, MEMORY_BUDGET = 1000237000 };
struct chain { int type; struct chain * next; };
struct request { struct chain chain; uint64_t size; };
struct budget { struct chain chain; uint64_t budget[16], usage[16]; };
struct properties {
    struct chain chain;
    uint32_t n_types, types[32][2], n_heaps;
    struct { uint64_t size; uint32_t flags; } heaps[16];
};

static int (*real_allocate)(void *, const struct request *, const void *, void **);
static void (*real_free)(void *, void *, const void *);
static void (*real_properties)(void *, struct properties *);

static struct { void * memory; uint64_t size; } blocks[4096];
static uint64_t reported, granted, used;

static void read_cap(void) {
    FILE * file = fopen(getenv("VULKAN_CAP"), "r");
    if (fscanf(file, "%lu %lu", &reported, &granted) != 2) abort();
    fclose(file);
}

static int allocate(void * device, const struct request * request, const void * callbacks, void ** memory) {
    read_cap();
    if (used + request->size > granted) return OUT_OF_DEVICE_MEMORY;
    int status = real_allocate(device, request, callbacks, memory);
    if (status == 0) {
        int i = 0;
        while (blocks[i].memory) i++;
        blocks[i].memory = *memory;
        used += blocks[i].size = request->size;
    }
    return status;
}

static void release(void * device, void * memory, const void * callbacks) {
    for (int i = 0; memory && i < 4096; i++) {
        if (blocks[i].memory == memory) {
            blocks[i].memory = NULL;
            used -= blocks[i].size;
        }
    }
    real_free(device, memory, callbacks);
}

static void properties(void * device, struct properties * result) {
    real_properties(device, result);
    read_cap();
    // Older lavapipes have no budget, and ggml then takes the whole heap for free.
    result->heaps[0].size = reported > used ? reported - used : 1;
    for (struct chain * each = result->chain.next; each; each = each->next) {
        if (each->type == MEMORY_BUDGET) {
            ((struct budget *) each)->budget[0] = result->heaps[0].size;
            ((struct budget *) each)->usage[0] = 0;
        }
    }
}

void * vkGetInstanceProcAddr(void * instance, const char * name) {
    void * (*real)(void *, const char *) = dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
    void * found = real(instance, name);
    if (found && !strcmp(name, "vkAllocateMemory")) return real_allocate = found, allocate;
    if (found && !strcmp(name, "vkFreeMemory")) return real_free = found, release;
    if (found && !strcmp(name, "vkGetPhysicalDeviceMemoryProperties2")) return real_properties = found, properties;
    return found;
}
