/* A C program with a `main` of its own, which holds objects of library.ing across collections. */
#include <ingot/runtime.h>
#include <stdio.h>

typedef struct Cell {
  int64_t number;
  IngotRef next;
} Cell;

IngotRef new_cell(int64_t number, IngotRef next);
int64_t sum_cells(IngotRef first);
void client(void);

enum { kNoCell = 1, kRoots = 3000 };

static void churn(void) {
  for (int index = 0; index < 20000; ++index) new_cell(index, kNoCell);
}

static void roots(void) {
  static IngotRef* all[kRoots];
  for (int index = 0; index < kRoots; ++index)
    all[index] = ingot_new_root(new_cell(index, kNoCell));
  for (int index = 0; index < kRoots; index += 2) ingot_free_root(all[index]);
  ingot_collect();
  for (int index = 1; index < kRoots; index += 2) ingot_store(all[index], new_cell(1, *all[index]));
  churn();
  long sum = 0;
  for (int index = 1; index < kRoots; index += 2) {
    sum += sum_cells(*all[index]);
    ingot_free_root(all[index]);
  }
  printf("roots %ld\n", sum);
}

static void pin(int is_old) {
  IngotRef* holder = ingot_new_root(new_cell(1, new_cell(20, kNoCell)));
  if (is_old) ingot_collect();
  const IngotRef tail = new_cell(300, kNoCell);
  ingot_store(&((Cell*)((Cell*)*holder)->next)->next, tail);
  IngotRef* pinned = ingot_pin(((Cell*)*holder)->next);
  Cell* address = (Cell*)*pinned;
  churn();
  ingot_collect();
  address->number += 4000;
  printf("pin %d %ld\n", *pinned == (IngotRef)address, (long)sum_cells(*holder));
  ingot_unpin(pinned);
  ingot_collect();
  printf("unpinned %ld\n", (long)sum_cells(*holder));
  ingot_free_root(holder);
}

static void count(void* counter) { ++*(int*)counter; }

static void finalizers(void) {
  int young = 0, kept = 0, pinned = 0;
  IngotRef* root = ingot_new_root(new_cell(1, kNoCell));
  ingot_add_finalizer(*root, count, &kept);
  IngotRef* bytes = ingot_pin(ingot_new_sequence(0, 1, 100));
  ingot_add_finalizer(*bytes, count, &pinned);
  for (int index = 0; index < 100; ++index)
    ingot_add_finalizer(new_cell(0, kNoCell), count, &young);
  ingot_collect();
  printf("finalized %d %d %d\n", young, kept, pinned);
  ingot_free_root(root);
  ingot_unpin(bytes);
  ingot_collect();
  ingot_collect();
  printf("finalized %d %d %d\n", young, kept, pinned);
}

int main(int argc, char** argv) {
  ingot_start(argc, argv);
  client();
  roots();
  pin(0);
  pin(1);
  finalizers();
  return 0;
}
