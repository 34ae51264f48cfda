/* Posix.TTY. */
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "runtime/sml/sml.h"

static struct termios settings;

int32_t Posix_TTY_TC_getattr(int32_t file) { return tcgetattr(file, &settings); }
int32_t Posix_TTY_TC_setattr(int32_t file, int32_t when) {
  return tcsetattr(file, when, &settings);
}
int32_t Posix_TTY_TC_drain(int32_t file) { return tcdrain(file); }
int32_t Posix_TTY_TC_flow(int32_t file, int32_t action) { return tcflow(file, action); }
int32_t Posix_TTY_TC_flush(int32_t file, int32_t queue) { return tcflush(file, queue); }
int32_t Posix_TTY_TC_sendbreak(int32_t file, int32_t length) { return tcsendbreak(file, length); }
int32_t Posix_TTY_TC_getpgrp(int32_t file) { return tcgetpgrp(file); }
int32_t Posix_TTY_TC_setpgrp(int32_t file, int32_t group) { return tcsetpgrp(file, group); }

GETTER(uint32_t, Posix_TTY_Termios_getCFlag, settings.c_cflag)
SETTER(uint32_t, Posix_TTY_Termios_setCFlag, settings.c_cflag)
GETTER(uint32_t, Posix_TTY_Termios_getIFlag, settings.c_iflag)
SETTER(uint32_t, Posix_TTY_Termios_setIFlag, settings.c_iflag)
GETTER(uint32_t, Posix_TTY_Termios_getLFlag, settings.c_lflag)
SETTER(uint32_t, Posix_TTY_Termios_setLFlag, settings.c_lflag)
GETTER(uint32_t, Posix_TTY_Termios_getOFlag, settings.c_oflag)
SETTER(uint32_t, Posix_TTY_Termios_setOFlag, settings.c_oflag)
void Posix_TTY_Termios_getCC(cc_t* characters) { memcpy(characters, settings.c_cc, NCCS); }
void Posix_TTY_Termios_setCC(const cc_t* characters) { memcpy(settings.c_cc, characters, NCCS); }

GETTER(uint32_t, Posix_TTY_Termios_cfGetISpeed, cfgetispeed(&settings))
GETTER(uint32_t, Posix_TTY_Termios_cfGetOSpeed, cfgetospeed(&settings))
int32_t Posix_TTY_Termios_cfSetISpeed(speed_t speed) { return cfsetispeed(&settings, speed); }
int32_t Posix_TTY_Termios_cfSetOSpeed(speed_t speed) { return cfsetospeed(&settings, speed); }
