use super::*;

fn read(memory: &Memory, address: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    memory.read(address, &mut bytes).unwrap();
    bytes
}

#[test]
fn fresh_memory_is_poisoned_around_what_was_written() {
    let memory = Memory::new(1 << 20);
    let address = memory.allocate(10_000).unwrap();
    memory.write(address + 4095, &[1, 2]).unwrap();
    assert_eq!(read(&memory, address + 4094, 4), [POISON, 1, 2, POISON]);
    assert_eq!(read(&memory, address + 9000, 1000), [POISON; 1000]);
}

#[test]
fn a_span_larger_than_the_host_can_be_filled_and_used() {
    let memory = Memory::new(1 << 40);
    let address = memory.allocate(1 << 39).unwrap();
    let far = address + (1 << 38);
    memory.fill(far - (1 << 30) + 1, 1 << 31, 7).unwrap();
    memory.write(far, &[1]).unwrap();
    assert_eq!(read(&memory, far - 1, 3), [7, 1, 7]);
    assert_eq!(read(&memory, far - (1 << 30), 2), [POISON, 7]);
    assert_eq!(read(&memory, far + (1 << 30), 2), [7, POISON]);
}

#[test]
fn a_fill_replaces_what_was_written_to_a_whole_page() {
    let memory = Memory::new(1 << 20);
    let address = memory.allocate(8192).unwrap();
    memory.write(address + 100, &[1]).unwrap();
    memory.fill(address, 8192, 7).unwrap();
    assert_eq!(read(&memory, address, 8192), [7; 8192]);
}

#[test]
fn capacity_is_enforced_and_returned() {
    let memory = Memory::new(2000);
    let first = memory.allocate(1000).unwrap();
    assert_eq!(memory.used(), 1056);
    for len in [1000, u64::MAX] {
        assert!(matches!(
            memory.allocate(len),
            Err(MemoryError::OutOfMemory { .. })
        ));
    }
    memory.free(first).unwrap();
    assert_eq!(memory.used(), 0);
    assert_eq!(
        memory.free(first),
        Err(MemoryError::NotAllocated { address: first })
    );
    assert_ne!(memory.allocate(1000).unwrap(), first);
}

#[test]
fn the_host_reaches_neither_padding_nor_another_device() {
    let (memory, other) = (Memory::new(1 << 20), Memory::new(1 << 20));
    let address = memory.allocate(10).unwrap();
    other.allocate(10).unwrap();
    assert!(memory.write(address + 9, &[0; 2]).is_err());
    assert!(memory.fill(address + 1, u64::MAX, 0).is_err());
    assert!(other.write(address, &[0]).is_err());
}

#[test]
fn overlapping_copies_keep_the_source() {
    let memory = Memory::new(1 << 20);
    let address = memory.allocate(50_003).unwrap();
    let bytes: Vec<u8> = (0..50_000).map(|index| (index % 251) as u8).collect();
    memory.write(address, &bytes).unwrap();
    memory.copy(address + 3, &memory, address, 50_000).unwrap();
    memory
        .copy(address + 1, &memory, address + 3, 50_000)
        .unwrap();
    assert_eq!(read(&memory, address + 1, 50_000), bytes);
}

#[test]
fn threads_that_first_touch_one_page_keep_each_others_bytes() {
    let memory = Memory::new(1 << 30);
    let address = memory.allocate(4 << 20).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let memory = &memory;
            scope.spawn(move || {
                for page in 0..1024 {
                    memory
                        .write(address + page * 4096 + thread, &[thread as u8])
                        .unwrap();
                }
            });
        }
    });
    assert!((0..1024).all(|page| read(&memory, address + page * 4096, 4) == [0, 1, 2, 3]));
}
