/* A stand-in for libnvidia-ml.so.1: GPUS cards called GPU_NAMES, under driver DRIVER_VERSION.
   Each sensor reads a number from the file of its name in the folder STATE, if there is one. */
#include <stdio.h>

#define GPU_IS_LOST 15
#define MIB (1024ULL * 1024)

static const char *names[] = {GPU_NAMES};
static const int capabilities[] = {CAPABILITY};

static long state(const char *name, long otherwise) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", STATE, name);
    FILE *file = fopen(path, "r");
    if (!file) return otherwise;
    long value = otherwise;
    if (fscanf(file, "%ld", &value) != 1) value = otherwise;
    fclose(file);
    return value;
}

int nvmlInitWithFlags(unsigned flags) { return state("init", 0); }
int nvmlShutdown(void) { return 0; }

int nvmlSystemGetDriverVersion(char *version, unsigned length) {
    snprintf(version, length, "%s", DRIVER_VERSION);
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = state("count", GPUS);
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    *device = (void *)(index + 1L);
    return state("lost", -1) == index ? GPU_IS_LOST : 0;
}

int nvmlDeviceGetName(void *device, char *name, unsigned length) {
    snprintf(name, length, "%s", names[((long)device - 1) % (sizeof names / sizeof *names)]);
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) {
    int capability = capabilities[((long)device - 1) % (sizeof capabilities / sizeof *capabilities)];
    *major = capability / 10;
    *minor = capability % 10;
    return 0;
}

int nvmlDeviceGetUUID(void *device, char *id, unsigned length) {
    snprintf(id, length, "GPU-%08lx-0000-0000-0000-000000000000", (long)device - 1);
    return 0;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long memory[3]) {
    memory[0] = 8192 * MIB;
    memory[2] = state("used", 100) * MIB;
    memory[1] = memory[0] - memory[2];
    return 0;
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius) {
    *celsius = state("temperature", 60);
    return 0;
}

int nvmlDeviceGetTotalEccErrors(void *device, int kind, int counter, unsigned long long *count) {
    *count = state("ecc", 0);
    return 0;
}
