// Hashing: cuts backups into chunks by a rolling hash, names them by SHA-256, and stores each once.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 1 << 21, BACKUPS = 32, EDITS = 400, MIN_CHUNK = 64, MAX_CHUNK = 2048 };

typedef struct {
  uint32_t words[8];
} Digest;
typedef struct {
  Digest name;
  uint32_t uses;
} Slot;
typedef struct {
  Slot* slots;
  size_t capacity, count;
} Store;

static uint64_t seed = 2, gears[256];
static uint32_t round_keys[64], crc_table[256];
static Digest initial;

static uint64_t random_bits(void) {
  seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
  return seed;
}

static uint32_t fraction_bits(double x) { return (uint32_t)((x - floor(x)) * 0x1p32); }

// The constants of SHA-256 come from the square and cube roots of the first primes.
static void make_tables(void) {
  for (int candidate = 2, found = 0; found < 64; candidate++) {
    int divisor = 2;
    while (candidate % divisor) divisor++;
    if (divisor < candidate) continue;
    if (found < 8) initial.words[found] = fraction_bits(sqrt(candidate));
    round_keys[found++] = fraction_bits(cbrt(candidate));
  }
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    crc_table[byte] = crc;
    gears[byte] = random_bits();
  }
}

static uint32_t rotate(uint32_t x, int by) { return x >> by | x << (32 - by); }

static void absorb(Digest* digest, const uint8_t* block) {
  uint32_t w[64], *state = digest->words;
  for (int i = 0; i < 16; i++, block += 4)
    w[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
  for (int i = 16; i < 64; i++) {
    uint32_t far = w[i - 15], near = w[i - 2];
    w[i] = w[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) + w[i - 7] +
           (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
  }
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
  uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
  for (int i = 0; i < 64; i++) {
    uint32_t choice = (e & f) | (~e & g), majority = (a & b) | (c & (a | b));
    uint32_t carry =
        h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice + round_keys[i] + w[i];
    uint32_t spread = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
    h = g, g = f, f = e, e = d + carry, d = c, c = b, b = a, a = carry + spread + majority;
  }
  uint32_t mixed[] = {a, b, c, d, e, f, g, h};
  for (int i = 0; i < 8; i++) state[i] += mixed[i];
}

static Digest sha256(const uint8_t* data, size_t size) {
  Digest digest = initial;
  size_t left = size % 64, padded = left < 56 ? 64 : 128;
  for (size_t at = 0; at < size - left; at += 64) absorb(&digest, data + at);
  uint8_t tail[128] = {0};
  memcpy(tail, data + size - left, left);
  tail[left] = 0x80;
  for (int i = 0; i < 8; i++) tail[padded - 1 - i] = (uint64_t)size * 8 >> 8 * i;
  for (size_t at = 0; at < padded; at += 64) absorb(&digest, tail + at);
  return digest;
}

static uint32_t crc32(uint32_t crc, const uint8_t* data, size_t size) {
  crc = ~crc;
  while (size--) crc = crc >> 8 ^ crc_table[(crc ^ *data++) & 255];
  return ~crc;
}

static size_t chunk_size(const uint8_t* data, size_t left) {
  size_t limit = left < MAX_CHUNK ? left : MAX_CHUNK;
  uint64_t rolling = 0;
  for (size_t i = 0; i < limit; i++) {
    rolling = 2 * rolling + gears[data[i]];
    if (i >= MIN_CHUNK && rolling >> 56 == 0) return i + 1;
  }
  return limit;
}

static Slot* find_slot(const Store* store, const Digest* name) {
  for (size_t at = name->words[0];; at++) {
    Slot* slot = &store->slots[at & (store->capacity - 1)];
    if (!slot->uses || !memcmp(&slot->name, name, sizeof *name)) return slot;
  }
}

static void grow(Store* store) {
  Store old = *store;
  store->capacity = old.capacity ? 2 * old.capacity : 16;
  store->slots = calloc(store->capacity, sizeof(Slot));
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].uses) *find_slot(store, &old.slots[i].name) = old.slots[i];
  free(old.slots);
}

static int add_if_new(Store* store, Digest name) {
  if (4 * store->count >= 3 * store->capacity) grow(store);
  Slot* slot = find_slot(store, &name);
  if (slot->uses++) return 0;
  slot->name = name;
  store->count++;
  return 1;
}

static void insert_bytes(uint8_t* disk) {
  size_t at = random_bits() % (SIZE - 8192), count = 1 + random_bits() % 40;
  memmove(disk + at + count, disk + at, 4096);
  while (count--) disk[at++] = random_bits();
}

int main(void) {
  static uint8_t disk[SIZE];
  Store store = {0};
  size_t stored = 0;
  uint32_t crc = 0;
  make_tables();
  if (sha256((const uint8_t*)"abc", 3).words[0] != 0xba7816bf) return puts("wrong digest"), 1;
  for (size_t i = 0; i < SIZE; i++) disk[i] = random_bits();
  for (int backup = 0; backup < BACKUPS; backup++) {
    for (int i = 0; i < EDITS; i++) insert_bytes(disk);
    for (size_t at = 0, size; at < SIZE; at += size) {
      size = chunk_size(disk + at, SIZE - at);
      if (add_if_new(&store, sha256(disk + at, size)))
        stored += size, crc = crc32(crc, disk + at, size);
    }
  }
  printf("stored %zu bytes in %zu chunks\nchecksum %08x\n", stored, store.count, crc);
  return 0;
}
