#include "runtime/gc/space.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  /* Class 0 is for objects of up to this many words, and each next class for twice as many. */
  kSmallestClassWords = 4,
  kClassCount = 64,
  /* The most that is taken of a hole at a time, unless one object needs more. */
  kRunWords = 4096,
  /* Memory is counted, and given back, in chunks of one huge page. */
  kChunkWords = kHugePageBytes / kWordBytes,
  kMostChunksInTrim = 32,
};

/* Each class goes through the holes once between two major collections, from low addresses to high.
   So a larger object does not make the smaller ones pass over the holes that would fit them. */
typedef struct SizeClass {
  Run run; /* That of class 0 is in Space. */
  size_t next_word;
} SizeClass;

Space ingot_space;
static SizeClass classes[kClassCount];
static bool* is_resident;   /* For each chunk. Any other reads as zero. */
static size_t next_to_trim; /* The chunks from this one up have been looked at. */

static size_t reserved_words(void) { return kFirstOldWord + ingot_space.old_bytes / kWordBytes; }

uint64_t* ingot_new_bitmap(void) {
  const Region region = ingot_map(reserved_words() / 8 + kWordBytes, kHugePageBytes);
  /* A small heap touches little of it. */
  madvise(region.start, smaller(region.bytes, kFirstOldWord / 8 + kHugePageBytes), MADV_NOHUGEPAGE);
  return (uint64_t*)region.start;
}

size_t* ingot_new_list_of_words(void) {
  return (size_t*)ingot_map(2 * reserved_words() / kBitsInWord * sizeof(size_t), 0).start;
}

static void restart_classes(void) {
  for (size_t index = 0; index < kClassCount; ++index) {
    classes[index] = (SizeClass){.next_word = kFirstOldWord};
  }
  ingot_space.smallest = (Run){0};
}

void ingot_start_space(void) {
  /* Large objects never move, so they need addresses to spare. No more is taken, since under
     qemu-user every reserved page costs time. */
  const size_t wanted = 2 * ingot_settings.max_heap_bytes + (1 << 30);
  const size_t allowed = smaller(ingot_machine.address_bytes / 2,
                                 ingot_machine.address_bytes - INGOT_YOUNG_REGION_BYTES);
  ingot_space.old_bytes = round_up(smaller(wanted, allowed), kHugePageBytes);
  char* start =
      ingot_map(INGOT_YOUNG_REGION_BYTES + ingot_space.old_bytes, INGOT_YOUNG_REGION_BYTES).start;
  ingot_context.young_start = (uintptr_t)start;
  ingot_space.old_start = (uintptr_t)start + INGOT_YOUNG_REGION_BYTES;
  ingot_space.nursery = start + kNurseryOffset;
  ingot_space.survivors = (Region){start, 0};
  /* Most programs use only the first pages of these. */
  madvise(start, kHugePageBytes, MADV_NOHUGEPAGE);
  madvise(start + kSurvivorBytes, kHugePageBytes, MADV_NOHUGEPAGE);
  madvise(start + kCopyStackOffset, kHugePageBytes, MADV_NOHUGEPAGE);
  ingot_space.used = ingot_new_bitmap();
  ingot_space.marks = ingot_new_bitmap();
  ingot_space.end_word = kFirstOldWord;
  is_resident = or_out_of_memory(calloc(reserved_words() / kChunkWords, sizeof(bool)));
  restart_classes();
}

static size_t class_of(size_t words) {
  if (words <= kSmallestClassWords) return 0;
  return kBitsInWord - __builtin_clzll((words - 1) / kSmallestClassWords);
}

static Run* run_of(size_t size_class) {
  return size_class == 0 ? &ingot_space.smallest : &classes[size_class].run;
}

static void retire(Run* run) {
  if (run->free == run->limit) return;
  ingot_fill_bits(ingot_space.used, word_index(run->free), word_index(run->limit), false);
  ingot_space.occupied_bytes -= (run->limit - run->free) * kWordBytes;
  *run = (Run){0};
}

void ingot_retire_runs(void) {
  for (size_t index = 0; index < kClassCount; ++index) retire(run_of(index));
}

static void touch_chunks(size_t start, size_t end, bool zeroed) {
  for (size_t chunk = start / kChunkWords; chunk * kChunkWords < end; ++chunk) {
    if (!is_resident[chunk]) {
      is_resident[chunk] = true;
      ingot_space.resident_bytes += kHugePageBytes;
    } else if (zeroed) {
      const size_t first = larger(start, chunk * kChunkWords);
      memset(word_at(first), 0, (smaller(end, (chunk + 1) * kChunkWords) - first) * kWordBytes);
    }
  }
}

/* The next hole of at least `least` words, up to `most` of them. It is empty if there is none. */
static inline Run take_hole(SizeClass* size_class, size_t least, size_t most, bool zeroed) {
  const size_t last = reserved_words();
  const size_t start = ingot_find_clear_run(ingot_space.used, size_class->next_word, last, least);
  if (start == last) return (Run){0};
  const size_t end = find_set_bit(ingot_space.used, start + least, smaller(start + most, last));
  set_bits(ingot_space.used, start, end);
  touch_chunks(start, end, zeroed);
  size_class->next_word = end;
  ingot_space.end_word = larger(ingot_space.end_word, end);
  ingot_space.occupied_bytes += (end - start) * kWordBytes;
  return (Run){word_at(start), word_at(end)};
}

static void refill(size_t size_class, size_t words) {
  Run* run = run_of(size_class);
  /* What is left of a run of the smallest class would serve nobody. */
  if (size_class != 0) retire(run);
  const size_t least = larger(words, ingot_space.least_hole_words);
  *run = take_hole(&classes[size_class], least, larger(least, kRunWords), false);
  if (run->free != NULL) return;
  classes[size_class].next_word = kFirstOldWord;
  *run = take_hole(&classes[size_class], words, words, false);
  if (run->free == NULL) {
    ingot_fail("out of memory: the heap's %zu bytes of address space are full",
               ingot_space.old_bytes);
  }
}

uint64_t* ingot_allocate_old(size_t words) {
  Run* run = &ingot_space.smallest;
  if ((size_t)(run->limit - run->free) < words) {
    const size_t size_class = class_of(words);
    run = run_of(size_class);
    if ((size_t)(run->limit - run->free) < words) refill(size_class, words);
  }
  run->free += words;
  return run->free - words;
}

uint64_t* ingot_allocate_large(size_t words, bool zeroed) {
  return take_hole(&classes[class_of(words)], words, words, zeroed).free;
}

/* So that a reference that the marker missed fails at once. */
static void poison_unmarked(void) {
  const size_t last = ingot_space.end_word;
  for (size_t base = kFirstOldWord; base < last; base += kBitsInWord) {
    uint64_t dead = ingot_space.used[base / kBitsInWord] & ~ingot_space.marks[base / kBitsInWord];
    for (; dead != 0; dead &= dead - 1) {
      memset(word_at(base + __builtin_ctzll(dead)), kPoisonByte, kWordBytes);
    }
  }
}

void ingot_free_unmarked(size_t live_bytes) {
  if (ingot_settings.stress) {
    ingot_retire_runs();
    poison_unmarked();
  }
  uint64_t* const before = ingot_space.used;
  ingot_space.used = ingot_space.marks;
  ingot_space.marks = before;
  ingot_fill_bits(before, kFirstOldWord, ingot_space.end_word, false);
  ingot_space.occupied_bytes = live_bytes;
  restart_classes();
  next_to_trim = round_up(ingot_space.end_word, kChunkWords) / kChunkWords;
}

void ingot_trim_space(size_t bytes) {
  for (size_t released = 0; released < kMostChunksInTrim;) {
    if (ingot_space.resident_bytes <= bytes || next_to_trim <= kFirstOldWord / kChunkWords) return;
    const size_t chunk = --next_to_trim;
    const size_t start = chunk * kChunkWords, end = start + kChunkWords;
    if (!is_resident[chunk] || find_set_bit(ingot_space.used, start, end) != end) continue;
    ingot_release((Region){(char*)word_at(start), kHugePageBytes});
    is_resident[chunk] = false;
    ingot_space.resident_bytes -= kHugePageBytes;
    ++released;
  }
}
