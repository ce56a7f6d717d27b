// Stands in for NVIDIA's libcuda and NVML: the GPUs that the variable FAKE_NVIDIA describes as
// "DRIVER CUDA_VERSION MAJOR MINOR", as in "535.104.05 12020 6 1", with MAJOR MINOR again for a
// second one. With "crash", cuInit aborts. CUDA_VISIBLE_DEVICES may be empty, or 0.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char driver[32];
static int version, count, capability[4];

int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int *c = capability, fields = sscanf(getenv("FAKE_NVIDIA"), "%31s %d %d %d %d %d", driver, &version, c, c + 1, c + 2, c + 3);
    if (fields < 4) abort();
    count = visible ? 1 : fields / 2 - 1;
    return visible && !*visible ? 100 : 0; // CUDA_ERROR_NO_DEVICE
}

int cuDriverGetVersion(int *out) { *out = version; return 0; }
int cuDeviceGetCount(int *out) { *out = count; return 0; }
int cuDeviceGet(int *out, int index) { *out = index; return 0; }
int cuDeviceGetName(char *out, int size, int device) { snprintf(out, size, "NVIDIA Fake"); return 0; }
int cuDeviceGetAttribute(int *out, int attribute, int device) { *out = capability[2 * device + attribute - 75]; return 0; }

int nvmlInit_v2(void) { return 0; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { sscanf(getenv("FAKE_NVIDIA"), "%31s", out); return 0; }
