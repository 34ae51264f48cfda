/* The `main` of a program whose module has an entry function. */
#include "ingot/runtime.h"

int ingot_main(void);

int main(int argc, char** argv) {
  ingot_start(argc, argv);
  return ingot_run(ingot_main);
}
