//! Learns of every command that a host's descendants start, however short its life.
//!
//! A seccomp filter, which they all inherit, has the kernel hold each `exec` until a thread here has
//! read its arguments. The filter refuses nothing and changes nothing. See seccomp_unotify(2).

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::mpsc;
use std::{fs, mem, ptr, thread};

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, seccomp_notif_resp, sock_filter, sock_fprog};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

use super::not_started::NotStarted;
use crate::records::{Inbox, Overheard};

/// The first that can let a held call go on, and that says when a filter has no user left.
const OLDEST_KERNEL: (u32, u32) = (5, 9);
#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const AUDIT_ARCH: u32 = 0xC000_00B7;
/// No read that stays within so many aligned bytes crosses into another page.
const PAGE: u64 = 4096;
/// More than the kernel lets a command line have.
const MOST_BYTES: usize = 8 << 20;

pub(super) fn spawn(command: &mut Command, inbox: &Inbox) -> Result<Child, NotStarted> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut numbers =
        (release.split(|it: char| !it.is_ascii_digit())).map_while(|it| it.parse().ok());
    if numbers.next().zip(numbers.next()) < Some(OLDEST_KERNEL) {
        return Err(NotStarted::Unwatchable(
            "the kernel is older than Linux 5.9".into(),
        ));
    }
    let (runtime, inbox, (sender, listener)) = (Handle::current(), inbox.clone(), mpsc::channel());
    thread::spawn(move || listener.recv().map(|listener| listen(&listener, &inbox)));
    // A filter binds its thread for good, so that is one which only starts the host.
    let start = move || {
        let listener = install().map_err(|cause| {
            NotStarted::Unwatchable(format!("seccomp is not available: {cause}"))
        })?;
        sender
            .send(listener)
            .expect("the listening thread waits for it");
        let _runtime = runtime.enter();
        command.spawn().map_err(NotStarted::Failed)
    };
    thread::scope(|scope| scope.spawn(start).join().expect("a spawn doesn't panic"))
}

fn install() -> nix::Result<OwnedFd> {
    let step = |code: u32, k, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |at: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, at as u32, 0, 0);
    let skip =
        |value, if_equal, if_not| step(libc::BPF_JMP | libc::BPF_JEQ, value, if_equal, if_not);
    let mut steps = [
        load(mem::offset_of!(libc::seccomp_data, arch)),
        skip(AUDIT_ARCH, 0, 3),
        load(mem::offset_of!(libc::seccomp_data, nr)),
        skip(libc::SYS_execve as u32, 2, 0),
        skip(libc::SYS_execveat as u32, 1, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0),
    ];
    let program = sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let (mode, flags) = (
        libc::SECCOMP_SET_MODE_FILTER,
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
    );
    // SAFETY: the kernel only reads `program`, and returns a new descriptor.
    let install = || unsafe {
        let listener = Errno::result(libc::syscall(libc::SYS_seccomp, mode, flags, &program))?;
        Ok(OwnedFd::from_raw_fd(listener as i32))
    };
    match install() {
        // Without privileges, a filter is allowed only where no program can gain any.
        Err(Errno::EACCES) => nix::sys::prctl::set_no_new_privs().and_then(|()| install()),
        installed => installed,
    }
}

/// Returns when the last process with the filter is gone.
fn listen(listener: &OwnedFd, inbox: &Inbox) {
    let (fd, mut last) = (listener.as_raw_fd(), Vec::new());
    loop {
        let mut wanted = libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: `wanted` is one valid entry.
        match Errno::result(unsafe { libc::poll(&mut wanted, 1, -1) }) {
            Err(Errno::EINTR) => continue,
            Ok(_) if wanted.revents & (libc::POLLIN | libc::POLLERR) != 0 => {}
            _ => return,
        }
        // SAFETY: it is plain data, which the kernel wants zeroed and then fills.
        let mut call: seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: as above. It fails if the caller was killed meanwhile.
        if unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } != 0 {
            continue;
        }
        match arguments(&call) {
            // A search of `PATH` tries the same words in each folder.
            Ok(words) if words == last => {}
            Ok(words) => {
                last.clone_from(&words);
                inbox.add(Overheard::CommandLine(words));
            }
            // It is gone, or its `exec` will fail in the same way.
            Err(Errno::ESRCH | Errno::EFAULT | Errno::E2BIG) => {}
            Err(cause) => {
                let why = format!("its parent's memory can't be read ({cause})");
                inbox.add(Overheard::Missed(why));
            }
        }
        let go_on = seccomp_notif_resp {
            id: call.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: the kernel only reads it. It fails if the caller was killed meanwhile.
        unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &go_on) };
    }
}

fn arguments(call: &seccomp_notif) -> nix::Result<Vec<String>> {
    let is_execveat = libc::c_long::from(call.data.nr) == libc::SYS_execveat;
    let list = call.data.args[1 + usize::from(is_execveat)];
    let (mut words, mut room) = (Vec::new(), MOST_BYTES);
    for entry in (list..).step_by(8) {
        let mut pointer = [0; 8];
        read(call.pid, entry, &mut pointer)?;
        let (mut at, mut word) = (u64::from_ne_bytes(pointer), Vec::new());
        if at == 0 {
            break;
        }
        loop {
            let page = &mut [0; PAGE as usize][..(PAGE - at % PAGE) as usize];
            read(call.pid, at, page)?;
            let end = memchr::memchr(0, page);
            let part = &page[..end.unwrap_or(page.len())];
            room = room.checked_sub(part.len() + 1).ok_or(Errno::E2BIG)?;
            word.extend_from_slice(part);
            at += part.len() as u64;
            if end.is_some() {
                break;
            }
        }
        words.push(String::from_utf8_lossy(&word).into_owned());
    }
    Ok(words)
}

fn read(process: u32, at: u64, into: &mut [u8]) -> nix::Result<()> {
    let theirs = libc::iovec {
        iov_base: ptr::without_provenance_mut(at as usize),
        iov_len: into.len(),
    };
    let ours = libc::iovec {
        iov_base: into.as_mut_ptr().cast(),
        ..theirs
    };
    // SAFETY: the kernel writes at most `into.len()` bytes to `into`, and checks the other address.
    let read = unsafe { libc::process_vm_readv(process.cast_signed(), &ours, 1, &theirs, 1, 0) };
    Errno::result(read).map(drop)
}
