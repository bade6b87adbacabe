// Starts as many threads as its argument says, trying again whenever it is refused one. Then it waits.
// Its name in /proc changes to "settled" once it has been refused one, or has them all.
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *wait_for_ever(void *unused) {
  for (;;) pause();
}

int main(int argc, char **argv) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 * 1024);
  for (int left = atoi(argv[1]); left > 0;) {
    pthread_t thread;
    if (pthread_create(&thread, &small, wait_for_ever, NULL) == 0) left--;
    else {
      prctl(PR_SET_NAME, "settled");
      usleep(1000);
    }
  }
  prctl(PR_SET_NAME, "settled");
  wait_for_ever(NULL);
}
