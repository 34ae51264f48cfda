/* A block-sorting compressor and its inverse: suffix sorting, move-to-front and a binary range
 * coder. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 60000, BLOCKS = 16, WORDS = 500 };

static uint64_t seed = 88172645463325252u;

static uint32_t below(uint32_t bound) {
  seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
  return (uint32_t)(seed >> 32) % bound;
}

static void invent(uint8_t* text) {
  char words[WORDS][10] = {{0}};
  for (int i = 0; i < WORDS; i++)
    for (int j = 2 + below(7); j >= 0; j--) words[i][j] = 'a' + below(1 + below(26));
  for (int at = 0; at < BLOCK;) {
    for (const char* c = words[below(1 + below(WORDS))]; *c && at < BLOCK; c++) text[at++] = *c;
    if (at < BLOCK) text[at++] = below(12) ? ' ' : '\n';
  }
}

static uint8_t doubled[2 * BLOCK];

static int by_rotation(const void* a, const void* b) {
  return memcmp(doubled + *(const int*)a, doubled + *(const int*)b, BLOCK);
}

static int transform(const uint8_t* text, uint8_t* last) {
  int *starts = malloc(BLOCK * sizeof *starts), origin = 0;
  memcpy(doubled, text, BLOCK);
  memcpy(doubled + BLOCK, text, BLOCK);
  for (int i = 0; i < BLOCK; i++) starts[i] = i;
  qsort(starts, BLOCK, sizeof *starts, by_rotation);
  for (int i = 0; i < BLOCK; i++) {
    last[i] = doubled[starts[i] + BLOCK - 1];
    if (starts[i] == 0) origin = i;
  }
  free(starts);
  return origin;
}

static void restore(const uint8_t* last, int origin, uint8_t* text) {
  int first[257] = {0}, *next = malloc(BLOCK * sizeof *next);
  for (int i = 0; i < BLOCK; i++) first[last[i] + 1]++;
  for (int c = 0; c < 256; c++) first[c + 1] += first[c];
  for (int i = 0; i < BLOCK; i++) next[first[last[i]]++] = i;
  for (int i = 0, at = next[origin]; i < BLOCK; i++, at = next[at]) text[i] = last[at];
  free(next);
}

typedef struct {
  int decoding;
  uint32_t low, high, code;
  uint8_t* at;
  uint16_t odds[4][256];
} Coder;

static int code_bit(Coder* coder, uint16_t* odds, int bit) {
  uint32_t middle = coder->low + (uint32_t)((uint64_t)(coder->high - coder->low) * *odds >> 16);
  if (coder->decoding) bit = coder->code <= middle;
  if (bit)
    coder->high = middle, *odds += (65535 - *odds) >> 5;
  else
    coder->low = middle + 1, *odds -= *odds >> 5;
  while ((coder->low ^ coder->high) >> 24 == 0) {
    if (coder->decoding)
      coder->code = coder->code << 8 | *coder->at++;
    else
      *coder->at++ = coder->low >> 24;
    coder->low <<= 8, coder->high = coder->high << 8 | 255;
  }
  return bit;
}

/* Codes `block` into `packed`, or the other way, and gives the packed size. */
static size_t code_block(uint8_t* block, uint8_t* packed, int decoding) {
  Coder coder = {.decoding = decoding, .high = UINT32_MAX, .at = packed};
  uint8_t recent[256];
  for (int i = 0; i < 256; i++) recent[i] = i;
  for (int i = 0; i < 4 * 256; i++) coder.odds[i / 256][i % 256] = 32768;
  for (int i = 0; decoding && i < 4; i++) coder.code = coder.code << 8 | *coder.at++;
  for (int i = 0, context = 0; i < BLOCK; i++) {
    int rank = 0, node = 1;
    while (!decoding && recent[rank] != block[i]) rank++;
    for (int bit = 7; bit >= 0; bit--)
      node = 2 * node + code_bit(&coder, &coder.odds[context][node], rank >> bit & 1);
    rank = node - 256;
    block[i] = recent[rank];
    memmove(recent + 1, recent, rank);
    recent[0] = block[i];
    context = rank < 3 ? rank : 3;
  }
  for (int i = 3; !decoding && i >= 0; i--) *coder.at++ = coder.low >> 8 * i;
  return coder.at - packed;
}

int main(void) {
  static uint8_t text[BLOCK], last[BLOCK], packed[2 * BLOCK], back[BLOCK];
  uint64_t checksum = 0;
  size_t total = 0;
  for (int block = 0; block < BLOCKS; block++) {
    invent(text);
    int origin = transform(text, last);
    size_t size = code_block(last, packed, 0);
    memset(last, 0, BLOCK);
    code_block(last, packed, 1);
    restore(last, origin, back);
    if (memcmp(text, back, BLOCK) != 0) return puts("the round trip failed"), 1;
    for (size_t i = 0; i < size; i++) checksum = (checksum ^ packed[i]) * 1099511628211u;
    total += size;
  }
  printf("packed %d bytes into %zu\nchecksum %016llx\n", BLOCK * BLOCKS, total,
         (unsigned long long)checksum);
  return 0;
}
