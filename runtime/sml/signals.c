/* Signals. The C handler only notes one; the Basis Library's handler runs at the next heap check or
   at the end of a critical section. Finalizers use a signal of their own, sent by the collector. */
#include <signal.h>

#include "runtime/sml/sml.h"

static volatile sig_atomic_t is_pending[NSIG];
static bool collection_is_pending;

static void on_signal(int number) {
  is_pending[number] = true;
  ingot_sml_request_handler();
}

/* A collection that the handler causes does not call for the handler again. */
static void on_collection(void) {
  collection_is_pending = true;
  if (!ingot_sml_in_handler()) ingot_sml_request_handler();
}

/* Without SA_RESTART: the Basis Library restarts a system call itself, after the handler. */
static int32_t set_action(int32_t number, void (*handler)(int)) {
  return sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
                   NULL);
}

static int32_t has_action(int32_t number, void (*handler)(int), int32_t* answer) {
  struct sigaction action = {0};
  const int status = sigaction(number, NULL, &action);
  /* The runtime's own watch for a stack overflow stands in for the default action. */
  if (number == SIGSEGV && (action.sa_flags & SA_SIGINFO) != 0) action.sa_handler = SIG_DFL;
  *answer = action.sa_handler == handler;
  return status;
}

int32_t Posix_Signal_default(UNUSED_STATE, int32_t number) { return set_action(number, SIG_DFL); }
int32_t Posix_Signal_ignore(UNUSED_STATE, int32_t number) { return set_action(number, SIG_IGN); }
int32_t Posix_Signal_handlee(UNUSED_STATE, int32_t number) { return set_action(number, on_signal); }
void Posix_Signal_handleGC(UNUSED_STATE) { ingot_observe_collections(on_collection); }
int32_t Posix_Signal_isDefault(int32_t number, int32_t* answer) {
  return has_action(number, SIG_DFL, answer);
}
int32_t Posix_Signal_isIgnore(int32_t number, int32_t* answer) {
  return has_action(number, SIG_IGN, answer);
}

int32_t Posix_Signal_isPending(UNUSED_STATE, int32_t number) {
  return number > 0 && number < NSIG && is_pending[number];
}
int32_t Posix_Signal_isPendingGC(UNUSED_STATE) { return collection_is_pending; }
void Posix_Signal_resetPending(UNUSED_STATE) {
  for (int number = 0; number < NSIG; ++number) is_pending[number] = false;
  collection_is_pending = false;
}

_Static_assert(sizeof(sigset_t) == 128, "the Basis Library allocates sets of this size");
int32_t Posix_Signal_sigaddset(sigset_t* set, int32_t number) { return sigaddset(set, number); }
int32_t Posix_Signal_sigdelset(sigset_t* set, int32_t number) { return sigdelset(set, number); }
int32_t Posix_Signal_sigemptyset(sigset_t* set) {
  *set = (sigset_t){0};
  return sigemptyset(set);
}
int32_t Posix_Signal_sigfillset(sigset_t* set) {
  *set = (sigset_t){0};
  return sigfillset(set);
}
int32_t Posix_Signal_sigismember(const sigset_t* set, int32_t number) {
  return sigismember(set, number);
}
int32_t Posix_Signal_sigprocmask(int32_t how, const sigset_t* set, sigset_t* old) {
  return sigprocmask(how, set, old);
}
void Posix_Signal_sigsuspend(const sigset_t* set) { sigsuspend(set); }
