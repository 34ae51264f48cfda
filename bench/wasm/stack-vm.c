// A bytecode machine: compiles a small Forth-like language and runs three programs written in it.
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  ADD,
  SUB,
  MUL,
  DIV,
  MOD,
  LESS,
  EQUAL,
  DUP,
  DROP,
  SWAP,
  OVER,
  LOAD,
  STORE,
  PRINT,
  RETURN,
  PUSH,
  CALL,
  JUMP,
  UNLESS
};
enum { CELLS = 1 << 16, DEPTH = 256 };

static const char* const primitives[] = {"+",    "-",    "*",    "/", "%", "<", "=", "dup",
                                         "drop", "swap", "over", "@", "!", ".", ";"};

typedef struct {
  uint8_t code[2048];
  int size, word_count;
  struct {
    const char* name;
    int start;
  } words[32];
} Program;

static void fail(const char* why) {
  printf("error: %s\n", why);
  exit(1);
}

static void patch(Program* program, int at, int32_t operand) {
  memcpy(program->code + at, &operand, sizeof operand);
}

// Gives the place of the operand, for jumps whose target is not yet known.
static int emit(Program* program, int opcode, int32_t operand) {
  program->code[program->size++] = opcode;
  int at = program->size;
  if (opcode >= PUSH) patch(program, at, operand), program->size += sizeof operand;
  return at;
}

static void emit_word(Program* program, const char* word) {
  for (int opcode = 0; opcode <= RETURN; opcode++)
    if (!strcmp(word, primitives[opcode])) return (void)emit(program, opcode, 0);
  for (int i = 0; i < program->word_count; i++)
    if (!strcmp(word, program->words[i].name))
      return (void)emit(program, CALL, program->words[i].start);
  if (!isdigit(*word)) fail(word);
  emit(program, PUSH, atoi(word));
}

static void compile(Program* program, char* source) {
  int open[16], nesting = 0;
  for (char* word = strtok(source, " "); word; word = strtok(NULL, " ")) {
    if (!strcmp(word, ":")) {
      program->words[program->word_count].name = strtok(NULL, " ");
      program->words[program->word_count++].start = program->size;
    } else if (!strcmp(word, "if") || !strcmp(word, "while")) {
      open[nesting++] = emit(program, UNLESS, 0);
    } else if (!strcmp(word, "else")) {
      int skip = emit(program, JUMP, 0);
      patch(program, open[nesting - 1], program->size);
      open[nesting - 1] = skip;
    } else if (!strcmp(word, "then")) {
      patch(program, open[--nesting], program->size);
    } else if (!strcmp(word, "begin")) {
      open[nesting++] = program->size;
    } else if (!strcmp(word, "repeat")) {
      nesting -= 2;
      emit(program, JUMP, open[nesting]);
      patch(program, open[nesting + 1], program->size);
    } else {
      emit_word(program, word);
    }
  }
}

static int32_t operand_at(const uint8_t* code) {
  int32_t operand;
  memcpy(&operand, code, sizeof operand);
  return operand;
}

static uint64_t run(const uint8_t* code, int start) {
  static int64_t cells[CELLS];
  int64_t stack[DEPTH], *top = stack, held;
  const uint8_t *returns[DEPTH], *next = code + start;
  int calls = 0;
  for (uint64_t steps = 1;; steps++) {
    switch (*next++) {
      case ADD:
        top--, *top += top[1];
        break;
      case SUB:
        top--, *top -= top[1];
        break;
      case MUL:
        top--, *top *= top[1];
        break;
      case DIV:
        top--, *top /= top[1];
        break;
      case MOD:
        top--, *top %= top[1];
        break;
      case LESS:
        top--, *top = *top < top[1];
        break;
      case EQUAL:
        top--, *top = *top == top[1];
        break;
      case DUP:
        top++, *top = top[-1];
        break;
      case DROP:
        top--;
        break;
      case SWAP:
        held = *top, *top = top[-1], top[-1] = held;
        break;
      case OVER:
        top++, *top = top[-2];
        break;
      case LOAD:
        *top = cells[(uint64_t)*top % CELLS];
        break;
      case STORE:
        cells[(uint64_t)*top % CELLS] = top[-1], top -= 2;
        break;
      case PRINT:
        printf("result %lld\n", (long long)*top--);
        break;
      case PUSH:
        *++top = operand_at(next), next += 4;
        break;
      case JUMP:
        next = code + operand_at(next);
        break;
      case UNLESS:
        next = *top-- ? next + 4 : code + operand_at(next);
        break;
      case CALL:
        if (calls == DEPTH) fail("calls nest too deeply");
        returns[calls++] = next + 4, next = code + operand_at(next);
        break;
      case RETURN:
        if (calls == 0) return steps;
        next = returns[--calls];
        break;
      default:
        fail("bad opcode");
    }
  }
}

static char source[] =
    ": fib dup 2 < if else dup 1 - fib swap 2 - fib + then ; "
    ": tally 0 @ + 0 ! ; "
    ": hail begin 1 over < while dup 2 % if 3 * 1 + else 2 / then 1 tally repeat drop ; "
    ": hails 0 0 ! begin dup while dup hail 1 - repeat drop 0 @ ; "
    ": clear 0 begin dup 65536 < while 0 over ! 1 + repeat drop ; "
    ": strike dup dup * begin dup 65536 < while 1 over ! over + repeat drop drop ; "
    ": sieve clear 2 begin dup 65536 < while dup @ 0 = if dup tally dup strike then 1 + repeat "
    "drop 0 @ ; "
    ": sieves 0 swap begin dup while swap sieve + swap 1 - repeat drop ; "
    ": main 32 fib . 40000 hails . 25 sieves . ;";

int main(void) {
  static Program program;
  compile(&program, source);
  uint64_t steps = run(program.code, program.words[program.word_count - 1].start);
  printf("%d bytes of code, %llu steps\n", program.size, (unsigned long long)steps);
  return 0;
}
