/* IntInf. An integer that fits in 63 bits is always the odd word 2n + 1. Any other is a sequence of
   64-bit words: 1 if it is negative, then its magnitude from the lowest limb up, with no zero on
   top. The Basis Library does the common small cases itself. GMP computes straight into the heap.
   The functions that give an integer or a string collect. */
#include <gmp.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/sml/sml.h"

_Static_assert(GMP_NUMB_BITS == 64, "the Basis Library expects limbs of 64 bits");

/* A view of an integer, good until the next collection. */
typedef struct Operand {
  const mp_limb_t* limbs;
  mp_size_t size; /* 0 for zero. */
  bool is_negative;
  mp_limb_t small;
} Operand;

static bool is_small(IngotRef number) { return (number & 1) != 0; }
static IngotRef small(int64_t value) { return (IngotRef)value << 1 | 1; }
static mp_limb_t* limbs_of(IngotRef big) { return (mp_limb_t*)ingot_elements(big) + 1; }
static mp_size_t size_of(IngotRef number) {
  return is_small(number) ? number != small(0) : (mp_size_t)ingot_length(number) - 1;
}

static inline void view(Operand* operand, IngotRef number) {
  operand->size = size_of(number);
  if (is_small(number)) {
    const int64_t value = (int64_t)number >> 1;
    operand->small = llabs(value);
    operand->limbs = &operand->small;
    operand->is_negative = value < 0;
  } else {
    operand->limbs = limbs_of(number);
    operand->is_negative = operand->limbs[-1] != 0;
  }
}

static IngotRef new_big(mp_size_t size) {
  return ingot_new_sequence(0, sizeof(mp_limb_t), size + 1);
}

/* Makes room for a result of `size` limbs, and then views the operands. */
static inline IngotRef prepare(mp_size_t size, IngotRef left, Operand* a, IngotRef right,
                               Operand* b) {
  IngotRef result = ingot_try_new_sequence(0, sizeof(mp_limb_t), size + 1);
  if (result == 0) {
    ingot_push_root(&left);
    ingot_push_root(&right);
    result = new_big(size);
    ingot_pop_roots(2);
  }
  view(a, left);
  view(b, right);
  return result;
}

static bool fits_small(mp_limb_t magnitude, bool is_negative) {
  return magnitude < (UINT64_C(1) << 62) + is_negative;
}

static IngotRef finish(IngotRef result, mp_size_t size, bool is_negative) {
  mp_limb_t* limbs = limbs_of(result);
  while (size > 0 && limbs[size - 1] == 0) --size;
  if (size == 0 || (size == 1 && fits_small(limbs[0], is_negative))) {
    const mp_limb_t magnitude = size == 0 ? 0 : limbs[0];
    ingot_shorten_sequence(result, 0);
    return small((int64_t)(is_negative ? -magnitude : magnitude));
  }
  limbs[-1] = is_negative;
  ingot_shorten_sequence(result, size + 1);
  return result;
}

static int compare_magnitudes(const Operand* a, const Operand* b) {
  if (a->size != b->size) return a->size < b->size ? -1 : 1;
  return mpn_cmp(a->limbs, b->limbs, a->size);
}

int32_t ingot_sml_integer_compare(IngotRef left, IngotRef right) {
  Operand a, b;
  view(&a, left);
  view(&b, right);
  if (a.is_negative != b.is_negative) return a.is_negative ? -1 : 1;
  return a.is_negative ? compare_magnitudes(&b, &a) : compare_magnitudes(&a, &b);
}

static inline IngotRef add(IngotRef left, IngotRef right, bool subtracts) {
  if (right == small(0)) return left;
  if (left == small(0) && !subtracts) return right;
  const mp_size_t size = size_of(left) > size_of(right) ? size_of(left) : size_of(right);
  Operand a, b;
  const IngotRef result = prepare(size + 1, left, &a, right, &b);
  b.is_negative ^= subtracts;
  const bool in_order = compare_magnitudes(&a, &b) >= 0;
  const Operand *larger = in_order ? &a : &b, *lesser = in_order ? &b : &a;
  mp_limb_t* limbs = limbs_of(result);
  if (a.is_negative == b.is_negative) {
    limbs[size] = mpn_add(limbs, larger->limbs, size, lesser->limbs, lesser->size);
  } else {
    limbs[size] = mpn_sub(limbs, larger->limbs, size, lesser->limbs, lesser->size);
  }
  return finish(result, size + 1, larger->is_negative);
}

IngotRef ingot_sml_integer_add(IngotRef left, IngotRef right) { return add(left, right, false); }
IngotRef ingot_sml_integer_subtract(IngotRef left, IngotRef right) {
  return add(left, right, true);
}
IngotRef ingot_sml_integer_negate(IngotRef number) {
  return ingot_sml_integer_subtract(small(0), number);
}
IngotRef ingot_sml_integer_not(IngotRef number) {
  return ingot_sml_integer_subtract(small(-1), number);
}

IngotRef ingot_sml_integer_multiply(IngotRef left, IngotRef right) {
  if (left == small(0) || right == small(0)) return small(0);
  if (left == small(1) || right == small(1)) return left == small(1) ? right : left;
  const mp_size_t size = size_of(left) + size_of(right);
  Operand a, b;
  const IngotRef result = prepare(size, left, &a, right, &b);
  const Operand *longer = a.size >= b.size ? &a : &b, *shorter = a.size >= b.size ? &b : &a;
  mp_limb_t* limbs = limbs_of(result);
  if (shorter->size == 1) {
    limbs[size - 1] = mpn_mul_1(limbs, longer->limbs, longer->size, shorter->limbs[0]);
  } else if (a.limbs == b.limbs) {
    mpn_sqr(limbs, a.limbs, a.size);
  } else {
    mpn_mul(limbs, longer->limbs, longer->size, shorter->limbs, shorter->size);
  }
  return finish(result, size, a.is_negative != b.is_negative);
}

static mpz_srcptr as_mpz(mpz_ptr storage, const Operand* operand) {
  return mpz_roinit_n(storage, operand->limbs,
                      operand->is_negative ? -operand->size : operand->size);
}

/* For what the mpn layer does not offer: GMP computes in memory of its own, which is kept for the
   next time unless it is large. */
static IngotRef through_mpz(void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr), IngotRef left,
                            IngotRef right) {
  static mpz_t scratch;
  static bool has_scratch;
  if (!has_scratch) mpz_init(scratch);
  Operand a, b;
  view(&a, left);
  view(&b, right);
  mpz_t first, second;
  operation(scratch, as_mpz(first, &a), as_mpz(second, &b));
  const mp_size_t size = (mp_size_t)mpz_size(scratch);
  IngotRef result = new_big(size);
  memcpy(limbs_of(result), mpz_limbs_read(scratch), size * sizeof(mp_limb_t));
  result = finish(result, size, mpz_sgn(scratch) < 0);
  has_scratch = size < (1 << 14);
  if (!has_scratch) mpz_clear(scratch);
  return result;
}

/* The Basis Library has tested that no divisor is zero. */
IngotRef ingot_sml_integer_quotient(IngotRef left, IngotRef right) {
  const mp_size_t size = size_of(left);
  if (size < size_of(right)) return small(0);
  /* Only mpz can divide without finding the remainder, which is far cheaper for a short quotient.
   */
  if (size_of(right) > 1) return through_mpz(mpz_tdiv_q, left, right);
  Operand a, b;
  const IngotRef result = prepare(size, left, &a, right, &b);
  mpn_divrem_1(limbs_of(result), 0, a.limbs, size, b.limbs[0]);
  return finish(result, size, a.is_negative != b.is_negative);
}

IngotRef ingot_sml_integer_remainder(IngotRef left, IngotRef right) {
  const mp_size_t size = size_of(right);
  if (size_of(left) < size) return left;
  Operand a, b;
  /* The quotient goes after the remainder, and is cut off. */
  const IngotRef result = prepare(size == 1 ? 1 : size_of(left) + 1, left, &a, right, &b);
  mp_limb_t* limbs = limbs_of(result);
  if (size == 1) {
    limbs[0] = mpn_mod_1(a.limbs, a.size, b.limbs[0]);
  } else {
    mpn_tdiv_qr(limbs + size, limbs, 0, a.limbs, a.size, b.limbs, size);
  }
  return finish(result, size, a.is_negative);
}

IngotRef ingot_sml_integer_gcd(IngotRef left, IngotRef right) {
  return through_mpz(mpz_gcd, left, right);
}
IngotRef ingot_sml_integer_and(IngotRef left, IngotRef right) {
  return through_mpz(mpz_and, left, right);
}
IngotRef ingot_sml_integer_or(IngotRef left, IngotRef right) {
  return through_mpz(mpz_ior, left, right);
}
IngotRef ingot_sml_integer_xor(IngotRef left, IngotRef right) {
  return through_mpz(mpz_xor, left, right);
}

IngotRef ingot_sml_integer_shift_left(IngotRef number, uint32_t count) {
  if (number == small(0)) return number;
  if (is_small(number) && count <= (uint32_t)__builtin_clrsbll((int64_t)number - 1)) {
    return (number - 1) << count | 1;
  }
  const mp_size_t whole = count / 64, size = size_of(number) + whole + 1;
  Operand a, unused;
  const IngotRef result = prepare(size, number, &a, small(0), &unused);
  mp_limb_t* limbs = limbs_of(result);
  memset(limbs, 0, whole * sizeof(mp_limb_t));
  if (count % 64 == 0) {
    mpn_copyi(limbs + whole, a.limbs, a.size);
    limbs[size - 1] = 0;
  } else {
    limbs[size - 1] = mpn_lshift(limbs + whole, a.limbs, a.size, count % 64);
  }
  return finish(result, size, a.is_negative);
}

static void shift_right(mpz_ptr result, mpz_srcptr number, mpz_srcptr count) {
  mpz_fdiv_q_2exp(result, number, mpz_get_ui(count));
}

IngotRef ingot_sml_integer_shift_right(IngotRef number, uint32_t count) {
  if (is_small(number)) return (IngotRef)((int64_t)number >> (count < 63 ? count : 63)) | 1;
  return through_mpz(shift_right, number, small(count));
}

IngotRef ingot_sml_integer_to_string(IngotRef number, int32_t base) {
  Operand a;
  mpz_t storage;
  view(&a, number);
  const size_t room = mpz_sizeinbase(as_mpz(storage, &a), base) + 2;
  ingot_push_root(&number);
  const IngotRef string = ingot_new_sequence(0, 1, room);
  ingot_pop_roots(1);
  view(&a, number);
  /* A negative base asks for capital letters. */
  char* text = mpz_get_str(ingot_elements(string), -base, as_mpz(storage, &a));
  if (text[0] == '-') text[0] = '~';
  ingot_shorten_sequence(string, strlen(text));
  return string;
}
