/* A stand-in for libcuda.so.1. It answers a wheel's driver check, and can run no kernel. */
int cuInit(unsigned flags) { return INIT_STATUS; }

int cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = GPUS;
    return 0;
}

int cuGetExportTable(const void **table, const void *id) { return 999; /* unknown error */ }
