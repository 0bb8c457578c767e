// What ttnn loads in place of a card. It turns accesses to the card's address windows into messages
// to the simulator, which is the parent process: see bus.py for the other end.
//
// It is linked against nothing, so that it builds at once. The process's C library supplies these.
#include <stddef.h>
#include <stdint.h>

char* getenv(const char* name);
int atoi(const char* text);
void* memcpy(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
int strncmp(const char* first, const char* second, size_t size);
int snprintf(char* to, size_t size, const char* format, ...);
int open(const char* path, int flags, ...);
long recv(int socket, void* to, size_t size, int flags);
long send(int socket, const void* from, size_t size, int flags);
int* __errno_location(void);
int sched_yield(void);
void _exit(int status);

enum { EINTR = 4, MSG_NOSIGNAL = 0x4000, O_NOFOLLOW = 0x20000, O_CLOEXEC = 0x80000 };

#define MIB (1ull << 20)
#define BAR0 (1ull << 40)
#define BAR2 (2ull << 40)
#define BAR4 (3ull << 40)
#define WINDOW_REGISTERS 0x1FC00000u

#ifdef BLACKHOLE
enum { PCI_ID = 0xB1401E52, FIRST_WINDOW = 0, WINDOWS = 202, REGISTER_BYTES = 12, ADDRESS_BITS = 43 };
#define WINDOWS_START 0
#define WINDOW_BYTES (2 * MIB)
#else
enum { PCI_ID = 0x401E1E52, FIRST_WINDOW = 166, WINDOWS = 20, REGISTER_BYTES = 8, ADDRESS_BITS = 12 };
#define WINDOWS_START (176 * MIB)
#define WINDOW_BYTES (16 * MIB)
#endif

enum Kind { WRITE, READ, TELL, ASK };

typedef struct {
    uint8_t kind, x, y, unused;
    uint32_t size;
    uint64_t address;
} Message;

// Tensors are read a page at a time from one bank after another, so each place has a block read ahead.
enum { BLOCK_BYTES = 1 << 15, BLOCKS = 64, SMALLEST_PAGE = 16 };
typedef struct {
    uint64_t place, address, writes;
    uint8_t data[BLOCK_BYTES];
} Block;

static Block blocks[BLOCKS];
static uint64_t writes = 1;  // a block is good until the next write or question
static uint8_t registers[(FIRST_WINDOW + WINDOWS) * REGISTER_BYTES];
static uint8_t queue[1 << 20];
static size_t queued;
static char busy;

static void lock(void) {
    while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) {
        sched_yield();
    }
}

static void unlock(void) { __atomic_clear(&busy, __ATOMIC_RELEASE); }

static void transfer(uint8_t* data, size_t size, int outward) {
    static int socket;
    if (!socket) {
        socket = atoi(getenv("TENSIX_SIM_SOCKET"));
    }
    while (size) {
        long done = outward ? send(socket, data, size, MSG_NOSIGNAL) : recv(socket, data, size, 0);
        if (done < 0 && *__errno_location() == EINTR) {
            continue;
        }
        if (done <= 0) {
            _exit(1);  // the simulator has gone
        }
        data += done;
        size -= done;
    }
}

static void flush(void) {
    transfer(queue, queued, 1);
    queued = 0;
}

static void put(const void* data, size_t size) {
    if (queued + size > sizeof queue) {
        flush();
    }
    if (size > sizeof queue) {
        transfer((uint8_t*)data, size, 1);
    } else {
        memcpy(queue + queued, data, size);
        queued += size;
    }
}

// Where an access to a window goes, if it is to one.
static int aim(uint64_t address, Message* message) {
    uint64_t offset = address - BAR0 - WINDOWS_START;
    if (offset >= WINDOWS * WINDOW_BYTES) {
        return 0;
    }
    uint64_t setting;
    memcpy(&setting, registers + (FIRST_WINDOW + offset / WINDOW_BYTES) * REGISTER_BYTES, sizeof setting);
    message->address = (setting & ((1ull << ADDRESS_BITS) - 1)) * WINDOW_BYTES + offset % WINDOW_BYTES;
    message->x = setting >> ADDRESS_BITS & 63;
    message->y = setting >> (ADDRESS_BITS + 6) & 63;
    return 1;
}

static void fetch(Message message, void* to) {
    put(&message, sizeof message);
    flush();
    transfer(to, message.size, 0);
}

static void fetch_ahead(Message message, void* to) {
    uint64_t place = message.x + 64 * message.y + (message.address >> 30 << 12);
    Block* block = &blocks[place % BLOCKS];
    for (int tried = 0; tried < BLOCKS && block->writes == writes && block->place != place; tried++) {
        block = &blocks[(block - blocks + 1) % BLOCKS];
    }
    if (block->writes != writes || block->place != place || message.address < block->address ||
        message.address + message.size > block->address + BLOCK_BYTES) {
        block->place = place, block->address = message.address, block->writes = writes;
        fetch((Message){READ, message.x, message.y, 0, BLOCK_BYTES, message.address}, block->data);
    }
    memcpy(to, block->data + (message.address - block->address), message.size);
}

void libttsim_pci_mem_rd_bytes(uint64_t address, void* to, uint32_t size) {
    Message message = {.kind = READ, .size = size};
    lock();
    if (!aim(address, &message)) {
        memset(to, 0, size);
    } else if (size >= SMALLEST_PAGE && size <= BLOCK_BYTES) {
        fetch_ahead(message, to);
    } else {
        fetch(message, to);
    }
    unlock();
}

void libttsim_pci_mem_wr_bytes(uint64_t address, const void* from, uint32_t size) {
    Message message = {.kind = WRITE, .size = size};
    uint64_t in_registers = address - BAR0 - WINDOW_REGISTERS;
    lock();
    if (aim(address, &message)) {
        writes++;
        put(&message, sizeof message);
        put(from, size);
    } else if (in_registers < sizeof registers && in_registers + size <= sizeof registers) {
        memcpy(registers + in_registers, from, size);
    }
    unlock();
}

uint32_t libttsim_pci_config_rd32(uint32_t device, uint32_t offset) {
    if (device) {
        return ~0u;
    }
    switch (offset) {
        case 0x00:
            return PCI_ID;
        case 0x14:
            return BAR0 >> 32;
        case 0x1C:
            return BAR2 >> 32;
        case 0x24:
            return BAR4 >> 32;
        default:
            return 0;
    }
}

// The launcher's messages go the same way, which keeps them in order with ttnn's writes. With room
// for an answer it waits for one, and returns its size.
uint32_t tensix_sim_say(const char* text, uint32_t size, char* answer) {
    Message message = {.kind = answer ? ASK : TELL, .size = size};
    uint32_t answered = 0;
    lock();
    writes++;
    put(&message, sizeof message);
    put(text, size);
    if (answer) {
        flush();
        transfer((uint8_t*)&answered, sizeof answered, 0);
        transfer((uint8_t*)answer, answered, 0);
    }
    unlock();
    return answered;
}

// The driver never removes its locks from /dev/shm, so they go to the run's own folder.
int shm_open(const char* name, int flags, unsigned mode) {
    char path[4096];
    while (*name == '/') {
        name++;
    }
    const char* folder = strncmp(name, "TT_UMD", 6) ? "/dev/shm" : getenv("TT_METAL_LOGS_PATH");
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return open(path, flags | O_NOFOLLOW | O_CLOEXEC, mode);
}

// ttnn requires these to exist.
void libttsim_init(void) {}
void libttsim_exit(void) {}
void libttsim_clock(void) {}
void libttsim_set_pci_dma_mem_callbacks(void) {}
void libttsim_tile_rd_bytes(void) {}
void libttsim_tile_wr_bytes(void) {}
