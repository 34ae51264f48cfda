// Compression: packs a server's log with hash-chain matching and Huffman codes, and unpacks it.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 1 << 18, ROUNDS = 60, WINDOW = 1 << 15, HASHES = 1 << 14, MAX_PROBES = 24 };
enum { MIN_MATCH = 4, MAX_MATCH = 67, SYMBOLS = 256 + MAX_MATCH - MIN_MATCH + 1 };

// A symbol below 256 is a byte. The others are lengths of matches, and come with a distance.
typedef struct {
  uint16_t symbol, distance;
} Token;
typedef struct {
  int weight, parent, child[2];
} Node;
typedef struct {
  uint8_t* bytes;
  size_t bit;
} Stream;

static uint32_t seed = 7;

static uint32_t below(uint32_t bound) {
  seed = seed * 1664525 + 1013904223;
  return (seed >> 8) % bound;
}

static void invent_log(uint8_t* text) {
  static const char* const paths[] = {"index", "cart/add", "search", "static/app", "login"};
  for (size_t at = 0, clock = 1000000; at < SIZE; clock += below(40)) {
    char line[100];
    const char* path = paths[below(5)];
    unsigned user = below(1 + below(3000));
    size_t length = snprintf(line, sizeof line, "%zu GET /%s?user=%u %s\n", clock, path, user,
                             below(9) ? "200 OK" : "404 Not Found");
    if (length > SIZE - at) length = SIZE - at;
    memcpy(text + at, line, length);
    at += length;
  }
}

static uint32_t hash_at(const uint8_t* text) {
  uint32_t word;
  memcpy(&word, text, sizeof word);
  return word * 2654435761u / (UINT32_MAX / HASHES + 1);
}

static int tokenize(const uint8_t* text, Token* tokens) {
  static int newest[HASHES], older[WINDOW];
  memset(newest, -1, sizeof newest);
  int count = 0;
  for (int at = 0; at < SIZE;) {
    int limit = SIZE - at < MAX_MATCH ? SIZE - at : MAX_MATCH, best = 0, distance = 0;
    int from = limit < MIN_MATCH ? -1 : newest[hash_at(text + at)];
    for (int probe = 0; probe < MAX_PROBES && from >= 0 && at - from < WINDOW; probe++) {
      int length = 0;
      while (length < limit && text[from + length] == text[at + length]) length++;
      if (length > best) best = length, distance = at - from;
      from = older[from % WINDOW];
    }
    if (best < MIN_MATCH) best = 1;
    tokens[count++] = best == 1 ? (Token){text[at], 0} : (Token){256 + best - MIN_MATCH, distance};
    for (; best > 0; best--, at++) {
      if (at + MIN_MATCH > SIZE) continue;
      int* slot = &newest[hash_at(text + at)];
      older[at % WINDOW] = *slot;
      *slot = at;
    }
  }
  return count;
}

// Joins the two lightest trees until one is left, and gives its root.
static int build_tree(const Token* tokens, int count, Node* nodes) {
  memset(nodes, 0, 2 * SYMBOLS * sizeof *nodes);
  for (int i = 0; i < count; i++) nodes[tokens[i].symbol].weight++;
  for (int joined = SYMBOLS; joined < 2 * SYMBOLS - 1; joined++) {
    for (int side = 0; side < 2; side++) {
      int lightest = -1;
      for (int i = 0; i < joined; i++)
        if (!nodes[i].parent && (lightest < 0 || nodes[i].weight < nodes[lightest].weight))
          lightest = i;
      nodes[lightest].parent = joined;
      nodes[joined].child[side] = lightest;
      nodes[joined].weight += nodes[lightest].weight;
    }
  }
  return 2 * SYMBOLS - 2;
}

static void put_bits(Stream* out, unsigned bits, int count) {
  for (; count > 0; count--, out->bit++)
    out->bytes[out->bit / 8] |= (bits >> (count - 1) & 1) << out->bit % 8;
}

static unsigned get_bits(Stream* in, int count) {
  unsigned bits = 0;
  for (; count > 0; count--, in->bit++)
    bits = bits << 1 | (in->bytes[in->bit / 8] >> in->bit % 8 & 1);
  return bits;
}

static void put_symbol(Stream* out, const Node* nodes, int node) {
  int parent = nodes[node].parent;
  if (!parent) return;
  put_symbol(out, nodes, parent);
  put_bits(out, nodes[parent].child[1] == node, 1);
}

static void unpack(Stream in, const Node* nodes, int root, uint8_t* text) {
  for (int at = 0; at < SIZE;) {
    int symbol = root;
    while (symbol >= SYMBOLS) symbol = nodes[symbol].child[get_bits(&in, 1)];
    if (symbol < 256) {
      text[at++] = symbol;
      continue;
    }
    int distance = get_bits(&in, 15);
    for (int end = at + symbol - 256 + MIN_MATCH; at < end; at++) text[at] = text[at - distance];
  }
}

int main(void) {
  static uint8_t text[SIZE], packed[2 * SIZE], back[SIZE];
  static Token tokens[SIZE];
  static Node nodes[2 * SYMBOLS];
  uint32_t checksum = 0;
  size_t total = 0;
  for (int round = 0; round < ROUNDS; round++) {
    invent_log(text);
    int count = tokenize(text, tokens), root = build_tree(tokens, count, nodes);
    Stream out = {memset(packed, 0, sizeof packed), 0};
    for (int i = 0; i < count; i++) {
      put_symbol(&out, nodes, tokens[i].symbol);
      if (tokens[i].symbol >= 256) put_bits(&out, tokens[i].distance, 15);
    }
    unpack((Stream){packed, 0}, nodes, root, back);
    if (memcmp(text, back, SIZE) != 0) return puts("the round trip failed"), 1;
    size_t size = (out.bit + 7) / 8;
    for (size_t i = 0; i < size; i++) checksum = checksum * 31 + packed[i];
    total += size;
  }
  printf("packed %d bytes into %zu\nchecksum %08x\n", SIZE * ROUNDS, total, checksum);
  return 0;
}
