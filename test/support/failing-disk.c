// Preloaded into a daemon. While the file $FAIL_WHILE holds "write" or "fsync", that call gives EIO for
// every file under $FAIL_UNDER. When only fsync fails, what was written can still be read, as on a real disk.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fails(int fd, const char *call) {
  const char *flag = getenv("FAIL_WHILE"), *folder = getenv("FAIL_UNDER");
  char link[32], path[4096] = "", failing[8] = "";
  int file = flag ? open(flag, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return 0;
  int is_failing = read(file, failing, sizeof failing - 1) > 0 && !strcmp(failing, call);
  close(file);
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return is_failing && readlink(link, path, sizeof path - 1) > 0 && !strncmp(path, folder, strlen(folder));
}

#define FAILING(type, name, call, parameters, ...) \
  type name parameters { \
    if (fails(fd, call)) return errno = EIO, -1; \
    return ((type(*) parameters)dlsym(RTLD_NEXT, #name))(__VA_ARGS__); \
  }

FAILING(ssize_t, write, "write", (int fd, const void *data, size_t size), fd, data, size)
FAILING(ssize_t, pwrite64, "write", (int fd, const void *data, size_t size, off64_t at), fd, data, size, at)
FAILING(int, fsync, "fsync", (int fd), fd)
FAILING(int, fdatasync, "fsync", (int fd), fd)
