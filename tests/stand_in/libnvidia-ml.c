/* A stand-in for libnvidia-ml.so.1: GPUS cards called GPU_NAME, under driver DRIVER_VERSION. */
#include <stdio.h>

int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlShutdown(void) { return 0; }

int nvmlSystemGetDriverVersion(char *version, unsigned length) {
    snprintf(version, length, "%s", DRIVER_VERSION);
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = GPUS;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    *device = (void *)(index + 1L);
    return 0;
}

int nvmlDeviceGetName(void *device, char *name, unsigned length) {
    snprintf(name, length, "%s", GPU_NAME);
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) {
    *major = CAPABILITY / 10;
    *minor = CAPABILITY % 10;
    return 0;
}
