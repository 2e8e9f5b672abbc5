// Threads that hand over their blocks, a caught panic and a child process.
use std::{panic, process::Command, thread};

fn main() {
    let make = |seed: usize| (0..50_000).map(|i| (i * seed).to_string()).collect::<Vec<_>>();
    let threads: Vec<_> = (1..5).map(|seed| thread::spawn(move || make(seed))).collect();
    for thread in threads {
        println!("{}", thread.join().unwrap().concat().len());
    }
    println!("{}", panic::catch_unwind(|| panic!("on purpose")).is_err());
    println!("{:?}", Command::new("echo").arg("child").output().unwrap());
}
