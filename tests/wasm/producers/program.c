// A tour of C: formatting, qsort, the heap, 64-bit arithmetic and loops that can be vectorized.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1003 };

// The compiler cannot know this value, so the work below is left for run time.
static volatile uint64_t seed = 0x9e3779b97f4a7c15;

static uint64_t next(void) { return seed = seed * 6364136223846793005u + 1442695040888963407u; }

static void formatting(void) {
  double x = strtod("2.5e-1", NULL) * (seed % 8);
  char text[12];
  int wanted = snprintf(text, sizeof text, "%s-%05d", "truncated", 42);
  printf("%d %5u %-5x| %c %s %d\n", -42, 42u, 0xbeefu, 'z', text, wanted);
  printf("%.3f %e %g %a %f\n", sqrt(x), exp(10 * x), pow(x, -70), x, x / 0);
  printf("%.1f %.1f %.1f %.6f\n", floor(-x), ceil(x), rint(2 * x), sin(x));
}

static void wide_integers(void) {
  uint64_t a = next(), b = next() >> 20, high = (unsigned __int128)a * b >> 64;
  printf("%" PRIx64 " %" PRIu64 " %" PRId64 "\n", high, a / b, (int64_t)a % -1000003);
  printf("%d %d %d\n", __builtin_popcountll(a), __builtin_clzll(b), __builtin_ctzll(b << 5));
}

static void vector_loops(void) {
  static uint8_t bytes[COUNT];
  static int16_t shorts[COUNT];
  static float floats[COUNT];
  static double doubles[COUNT];
  for (int i = 0; i < COUNT; i++) bytes[i] = next() >> 56, shorts[i] = (int16_t)(next() >> 48);
  for (int i = 0; i < COUNT; i++) bytes[i] = bytes[i] > 215 ? 255 : bytes[i] + 40;
  for (int i = 0; i < COUNT; i++) floats[i] = 0.25f * shorts[i] + bytes[i];
  for (int i = 0; i < COUNT; i++) doubles[i] = sqrt(fabs(floats[i])) / 3;
  int32_t dot = 0, largest = 0;
  int64_t whole = 0;
  for (int i = 0; i < COUNT; i++) dot += shorts[i] / 8 * bytes[i];
  for (int i = 0; i < COUNT; i++) largest = abs(shorts[i]) > largest ? abs(shorts[i]) : largest;
  for (int i = 0; i < COUNT; i++) whole += (int64_t)(int32_t)floats[i] * i;
  double sum = 0;
  for (int i = 0; i < COUNT; i++) sum += doubles[i];
  printf("%" PRId32 " %" PRId32 " %" PRId64 " %.9f\n", dot, largest, whole, sum);
}

static int ascending(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }
static int by_text(const void* a, const void* b) {
  return strcmp(*(char* const*)a, *(char* const*)b);
}

static void sorting(void) {
  char* words[] = {"pear", "fig", "apple", "quince"};
  qsort(words, 4, sizeof *words, by_text);
  printf("%s %s %s %s\n", words[0], words[1], words[2], words[3]);
  int* numbers = NULL;
  for (int i = 0; i < COUNT; i++) {
    if (!(numbers = realloc(numbers, (i + 1) * 256 * sizeof *numbers))) exit(1);
    numbers[i] = next() >> 44;
  }
  int key = numbers[0];
  qsort(numbers, COUNT, sizeof *numbers, ascending);
  int* found = bsearch(&key, numbers, COUNT, sizeof *numbers, ascending);
  printf("%d to %d, %d at %td\n", numbers[0], numbers[COUNT - 1], key, found - numbers);
  free(numbers);
}

int main(void) {
  static void (*volatile const steps[])(void) = {formatting, wide_integers, vector_loops, sorting};
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) steps[i]();
  return 0;
}
