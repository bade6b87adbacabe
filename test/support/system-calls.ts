// System call numbers as [x64, arm64], from the kernel's arch/x86/entry/syscalls/syscall_64.tbl and scripts/syscall.tbl.

export const FORBIDDEN_CALLS = {
  umount2: [166, 39],
  mount: [165, 40],
  pivot_root: [155, 41],
  quotactl: [179, 60],
  acct: [163, 89],
  kexec_load: [246, 104],
  init_module: [175, 105],
  delete_module: [176, 106],
  syslog: [103, 116],
  reboot: [169, 142],
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  swapon: [167, 224],
  swapoff: [168, 225],
  perf_event_open: [298, 241],
  open_by_handle_at: [304, 265],
  finit_module: [313, 273],
  bpf: [321, 280],
  userfaultfd: [323, 282],
  kexec_file_load: [320, 294],
  open_tree: [428, 428],
  move_mount: [429, 429],
  fsopen: [430, 430],
  fsconfig: [431, 431],
  fsmount: [432, 432],
  fspick: [433, 433],
  mount_setattr: [442, 442],
  quotactl_fd: [443, 443],
  open_tree_attr: [467, 467],
  modify_ldt: [154],
  iopl: [172],
  ioperm: [173],
};

export const MISSING_CALLS = {
  io_uring_setup: [425, 425],
  io_uring_enter: [426, 426],
  io_uring_register: [427, 427],
};

export const CALLS_JUDGED_BY_ARGUMENTS = { ioctl: [16, 29], socket: [41, 198], socketpair: [53, 199] };

/** The numbers of these calls on a CPU, by name. Calls that it lacks are left out. */
export function numbersOn(cpu, calls) {
  const column = ["x64", "arm64"].indexOf(cpu);
  return Object.fromEntries(
    Object.entries(calls).flatMap(([name, numbers]) =>
      column < numbers.length ? [[name, numbers[column]]] : [],
    ),
  );
}
