/* Prints its variables, and then the first line of each file that it is given, or why it cannot. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

extern char** environ;

int main(int argc, char** argv) {
  for (char** variable = environ; *variable != NULL; ++variable) puts(*variable);
  for (int index = 1; index < argc; ++index) {
    char line[100];
    FILE* file = fopen(argv[index], "r");
    puts(file != NULL && fgets(line, sizeof(line), file) != NULL ? line : strerror(errno));
  }
  return 0;
}
