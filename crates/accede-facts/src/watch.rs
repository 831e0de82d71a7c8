//! Learning which files changed without looking at them all. Where the system cannot tell, all are looked at.

use std::path::Path;

#[cfg(target_os = "linux")]
pub use linux::Watch;

#[cfg(not(target_os = "linux"))]
pub struct Watch;

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn add(&mut self, _: &Path, _: &str) -> bool {
        false
    }

    pub fn changes(&mut self) -> Option<std::collections::BTreeSet<String>> {
        None
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::Path;

    /// The kernel queues an event before the write returns, so no edit that came earlier is missed.
    pub struct Watch {
        queue: OwnedFd,
        folders: HashMap<i32, String>,
    }

    impl Watch {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: HashMap::new() })
        }

        /// Watches one folder, whose changes are reported under `name`. Says whether that worked.
        pub fn add(&mut self, folder: &Path, name: &str) -> bool {
            let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MODIFY | WatchFlags::MOVE;
            let added = inotify::add_watch(&self.queue, folder, events | WatchFlags::CLOSE_WRITE);
            added.map(|handle| self.folders.insert(handle, name.to_owned())).is_ok()
        }

        /// The files and folders that changed since the last call, or `None` if some events were lost.
        pub fn changes(&mut self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let mut changes = BTreeSet::new();
            loop {
                let event = match reader.next() {
                    Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                    Err(Errno::AGAIN) => return Some(changes),
                    _ => return None,
                };
                if let (Some(folder), Some(name)) = (self.folders.get(&event.wd()), event.file_name()) {
                    let name = name.to_string_lossy();
                    changes.insert(if folder.is_empty() {
                        name.into_owned()
                    } else {
                        format!("{folder}/{name}")
                    });
                }
            }
        }
    }
}
