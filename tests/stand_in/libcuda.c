/* A stand-in for libcuda.so.1. It answers a wheel's driver check, and can run no kernel.
   It counts its GPUS cards as CUDA does, and a card's id is its number in NVML. */
#include <stdlib.h>
#include <string.h>

static const int capabilities[] = {CAPABILITY};

static int capability(int card) {
    return capabilities[card % (sizeof capabilities / sizeof *capabilities)];
}

/* Fills `cards` with those that CUDA_VISIBLE_DEVICES leaves, and returns their number. */
static int visible(int *cards) {
    const char *order = getenv("CUDA_DEVICE_ORDER");
    char *word = getenv("CUDA_VISIBLE_DEVICES"), *end;
    int all[GPUS + 1], count = 0, fastest = 0;
    for (int card = 0; card < GPUS; card++) {
        all[card] = card;
        if (capability(card) > capability(fastest)) fastest = card;
    }
    if (!order || strcmp(order, "PCI_BUS_ID")) {
        all[0] = fastest;
        all[fastest] = 0;
    }
    for (; !word && count < GPUS; count++) cards[count] = all[count];
    while (word && *word && count < GPUS) {
        int by_id = !strncmp(word, "GPU-", 4);
        long number = strtol(by_id ? word + 4 : word, &end, 10);
        if (end == word || number < 0 || number >= GPUS) break;
        cards[count++] = by_id ? number : all[number];
        word = strchr(word, ',') ? strchr(word, ',') + 1 : "";
    }
    return count;
}

int cuInit(unsigned flags) { return INIT_STATUS; }

int cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return 0;
}

int cuDeviceGetCount(int *count) {
    int cards[GPUS + 1];
    *count = visible(cards);
    return 0;
}

int cuDeviceGet(int *device, int number) {
    int cards[GPUS + 1];
    if (number >= visible(cards)) return 101; /* invalid device */
    *device = cards[number];
    return 0;
}

int cuDeviceGetUuid(char *id, int device) {
    memset(id, 0, 16);
    id[3] = device;
    return 0;
}

int cuGetExportTable(const void **table, const void *id) { return 999; /* unknown error */ }
