// Preloaded into a daemon. The file $STEPS_LEFT holds a number, which each change under $STEPS_UNDER counts down.
// Just before the change that takes it to zero, the whole process stops itself.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void step(const char *path) {
  const char *folder = getenv("STEPS_UNDER");
  if (!folder || strncmp(path, folder, strlen(folder))) return;
  pthread_mutex_lock(&lock);
  int left = 0;
  FILE *counter = fopen(getenv("STEPS_LEFT"), "r+e");
  if (counter && fscanf(counter, "%d", &left) == 1 && left > 0) {
    rewind(counter);
    fprintf(counter, "%-9d", left - 1);
  }
  if (counter) fclose(counter);
  if (left == 1) raise(SIGSTOP);
  pthread_mutex_unlock(&lock);
}

#define STEPPING(name, parameters, ...) \
  int name parameters { \
    step(path); \
    return ((int(*) parameters)dlsym(RTLD_NEXT, #name))(__VA_ARGS__); \
  }

STEPPING(rename, (const char *from, const char *path), from, path)
STEPPING(link, (const char *from, const char *path), from, path)
STEPPING(symlink, (const char *target, const char *path), target, path)
STEPPING(unlink, (const char *path), path)
STEPPING(rmdir, (const char *path), path)
STEPPING(mkdir, (const char *path, mode_t mode), path, mode)
STEPPING(chmod, (const char *path, mode_t mode), path, mode)
