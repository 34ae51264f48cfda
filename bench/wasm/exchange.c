// Pointers and callbacks: matches orders in books made of treaps and linked queues, all on malloc.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BOOKS = 64, ORDERS = 1500000, LIFETIME = 1 << 17 };

typedef struct Order {
  struct Order *previous, *next, **handle;
  char* client;
  int quantity;
} Order;

// The orders at one price form a ring through `queue`, oldest first.
typedef struct Level {
  struct Level* child[2];
  uint32_t priority;
  int price;
  Order queue;
} Level;

typedef struct {
  Level* root;
  int (*better)(int, int);
} Side;

typedef struct Listener {
  void (*on_trade)(struct Listener*, const Order* resting, int price, int quantity);
  struct Listener* next;
  uint64_t total;
} Listener;

static uint64_t seed = 31;

static uint32_t below(uint32_t bound) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(seed >> 33) % bound;
}

static int higher(int a, int b) { return a > b; }
static int lower(int a, int b) { return a < b; }

static void count_volume(Listener* self, const Order* resting, int price, int quantity) {
  (void)resting, (void)price;
  self->total += quantity;
}

static void write_tape(Listener* self, const Order* resting, int price, int quantity) {
  for (const char* c = resting->client; *c; c++) self->total = self->total * 31 + *c;
  self->total ^= (uint64_t)price * quantity;
}

// Finds or makes the level of a price. Better prices are to the left.
static Level* level_at(Level** link, int price, int (*better)(int, int)) {
  Level* top = *link;
  if (!top) {
    Level* made = malloc(sizeof *made);
    *made = (Level){.priority = below(1 << 30), .price = price};
    made->queue.previous = made->queue.next = &made->queue;
    return *link = made;
  }
  if (top->price == price) return top;
  int way = !better(price, top->price);
  Level *found = level_at(&top->child[way], price, better), *child = top->child[way];
  if (child->priority > top->priority) {
    top->child[way] = child->child[!way];
    child->child[!way] = top;
    *link = child;
  }
  return found;
}

static void retire(Order* order) {
  order->previous->next = order->next;
  order->next->previous = order->previous;
  *order->handle = NULL;
  free(order->client);
  free(order);
}

// Gives the best level that has orders, and frees the empty ones before it.
static Level* best_level(Side* side) {
  while (side->root) {
    Level** link = &side->root;
    while ((*link)->child[0]) link = &(*link)->child[0];
    Level* best = *link;
    if (best->queue.next != &best->queue) return best;
    *link = best->child[1];
    free(best);
  }
  return NULL;
}

// Trades against one side up to a limit, and gives the quantity that is left.
static int match(Side* side, int limit, int wanted, Listener* listeners) {
  for (Level* level; wanted && (level = best_level(side)) && !side->better(limit, level->price);) {
    Order* resting = level->queue.next;
    int traded = wanted < resting->quantity ? wanted : resting->quantity;
    for (Listener* l = listeners; l; l = l->next) l->on_trade(l, resting, level->price, traded);
    wanted -= traded;
    if ((resting->quantity -= traded) == 0) retire(resting);
  }
  return wanted;
}

static void rest(Side* side, int price, int quantity, Order** handle) {
  char client[32] = {0};
  for (int i = 3 + below(24); i >= 0; i--) client[i] = 'a' + (price + i * quantity) % 26;
  Order *queue = &level_at(&side->root, price, side->better)->queue, *order = malloc(sizeof *order);
  *order = (Order){queue->previous, queue, handle, strdup(client), quantity};
  *handle = order->previous->next = queue->previous = order;
}

static int count_levels(const Level* level) {
  return level ? count_levels(level->child[0]) + 1 + count_levels(level->child[1]) : 0;
}

int main(void) {
  static Order* recent[LIFETIME];
  static struct {
    Side sides[2];
    int middle;
  } books[BOOKS];
  Listener tape = {write_tape, NULL, 0}, volume = {count_volume, &tape, 0};
  for (int i = 0; i < BOOKS; i++) {
    books[i].sides[0].better = higher, books[i].sides[1].better = lower;
    books[i].middle = 100000;
  }
  for (int i = 0; i < ORDERS; i++) {
    Order** handle = &recent[i % LIFETIME];
    if (*handle) retire(*handle);
    int book = below(BOOKS), selling = below(2), margin = (int)below(400) - 100;
    books[book].middle += (int)below(5) - 2;
    int price = books[book].middle + (selling ? margin : -margin);
    int left = match(&books[book].sides[!selling], price, 1 + below(100), &volume);
    if (left) rest(&books[book].sides[selling], price, left, handle);
  }
  int levels = 0;
  for (int i = 0; i < 2 * BOOKS; i++) levels += count_levels(books[i / 2].sides[i % 2].root);
  printf("volume %llu, levels %d\n", (unsigned long long)volume.total, levels);
  printf("checksum %016llx\n", (unsigned long long)tape.total);
  return 0;
}
