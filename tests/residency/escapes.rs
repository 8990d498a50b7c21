//! Host code that reaches an array without naming it, or looks at where it lies.

use crate::hazards::same;
use crate::{N, SIZE, bump, checksum, moved, ramp};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

#[test]
fn a_local_macro_with_a_name_from_std_may_free_an_array() {
    #[accel::kernels]
    fn run(values: &mut Vec<u32>) -> (u32, Vec<u32>) {
        macro_rules! format {
            () => {
                std::mem::take(values)[7]
            };
        }
        bump(values);
        (format!(), vec![3; N])
    }
    same("bump", || run(&mut ramp(1)));
}

#[test]
fn a_local_vec_macro_is_not_taken_to_fill_evenly() {
    #[accel::kernels]
    fn run() -> u32 {
        macro_rules! vec {
            ($first:expr; $count:expr) => {
                ($first..$count as u32).collect::<Vec<u32>>()
            };
        }
        let values: Vec<u32> = vec![1; N];
        checksum(&values)
    }
    same("checksum", run);
}

#[test]
fn an_array_whose_address_was_taken_comes_back_after_each_kernel() {
    struct Cursor(*const u32);
    fn peek(cursor: &Cursor) -> u32 {
        // SAFETY: each test keeps the `Vec`, which is long enough.
        unsafe { *cursor.0.add(5) }
    }
    #[accel::kernels]
    fn here() -> u32 {
        let mut values: Vec<u32> = ramp(1);
        let cursor = Cursor(values.as_mut_ptr());
        bump(&mut values);
        peek(&cursor)
    }
    same("bump", here);

    static REGISTERED: AtomicPtr<u32> = AtomicPtr::new(std::ptr::null_mut());
    fn register(values: &mut Vec<u32>) {
        REGISTERED.store(values.as_mut_ptr(), Relaxed);
    }
    fn set_up(values: &mut Vec<u32>) {
        register(values);
    }
    fn registered() -> u32 {
        peek(&Cursor(REGISTERED.load(Relaxed)))
    }
    #[accel::kernels]
    fn in_a_helper() -> u32 {
        let mut values: Vec<u32> = ramp(2);
        set_up(&mut values);
        bump(&mut values);
        registered()
    }
    same("bump", in_a_helper);
}

#[test]
fn a_reference_to_a_static_comes_back_after_each_kernel() {
    static mut TABLE: [u32; N] = [0; N];
    fn table() -> &'static mut [u32] {
        // SAFETY: only this test uses it, through one reference at a time.
        unsafe { std::slice::from_raw_parts_mut((&raw mut TABLE).cast(), N) }
    }
    fn last() -> u32 {
        table()[N - 1]
    }
    #[accel::kernels]
    fn run(get: fn() -> &'static mut [u32]) -> u32 {
        let values: &mut [u32] = get();
        bump(values);
        last()
    }
    same("bump", || {
        table().fill(9);
        run(table)
    });
}

#[test]
fn a_reference_from_a_safe_helper_stays_on_the_device() {
    fn all(values: &mut Vec<u32>) -> &mut [u32] {
        values
    }
    #[accel::kernels]
    fn run(values: &mut Vec<u32>) -> u32 {
        let inner = all(values);
        for _ in 0..3 {
            bump(inner);
        }
        values[3]
    }
    assert_eq!(moved(&["bump"], || run(&mut ramp(1))), [SIZE, SIZE]);
}

#[test]
fn a_shared_slice_keeps_its_address() {
    #[accel::kernels]
    fn inspect(values: &[u32], locate: fn(&[u32]) -> usize) -> (usize, u32) {
        (locate(values), values[2])
    }
    #[accel::kernels]
    fn run(values: &mut [u32], locate: fn(&[u32]) -> usize) -> (usize, u32) {
        bump(values);
        inspect(values, locate)
    }
    same("bump", || {
        let mut values = ramp(1);
        let (address, third) = run(&mut values, |items| items.as_ptr().addr());
        (address == values.as_ptr().addr(), third)
    });
}

#[test]
fn unsafe_code_that_follows_no_pointer_keeps_its_arrays() {
    struct Row<const WIDTH: usize>([u32; WIDTH]);
    impl<const WIDTH: usize> std::ops::Index<usize> for Row<WIDTH> {
        type Output = u32;
        fn index(&self, at: usize) -> &u32 {
            // SAFETY: the test's indices are in range.
            unsafe { self.0.get_unchecked(at) }
        }
    }
    #[accel::kernels]
    #[expect(unsafe_op_in_unsafe_fn, reason = "as before the 2024 edition")]
    unsafe fn turn<const WIDTH: usize>(row: &mut Row<WIDTH>, other: &mut [u32]) {
        let start = std::time::Instant::now();
        for i in 0..WIDTH {
            *other.get_unchecked_mut(i) = row[i] ^ row[WIDTH - 1 - i] >> 1;
        }
        assert!(start.elapsed().as_secs() < 1 << 40);
        // SAFETY: `other` is as long as the row.
        unsafe {
            for i in 0..WIDTH {
                row.0[i] = *other.get_unchecked(i / 2) + 1;
            }
        }
    }
    #[accel::kernels]
    fn run(row: &mut Row<N>) -> u32 {
        let mut other = vec![0; N];
        for _ in 0..4 {
            // SAFETY: they are as long.
            unsafe { turn(row, &mut other) };
        }
        // SAFETY: it is not empty.
        unsafe { *row.0.get_unchecked(0) }
    }
    let row = || Box::new(Row(ramp(1).try_into().unwrap()));
    assert_eq!(moved(&["turn"], || run(&mut row())), [SIZE, SIZE]);
}

#[test]
fn unsafe_code_may_follow_a_pointer_that_the_caller_took() {
    struct Cursor(*const u32);
    #[accel::kernels]
    #[expect(unsafe_op_in_unsafe_fn, reason = "as before the 2024 edition")]
    unsafe fn in_the_body(values: &mut Vec<u32>, cursor: &Cursor) -> u32 {
        bump(values);
        cursor.0.read()
    }
    #[accel::kernels]
    fn in_a_block(values: &mut Vec<u32>, first: *const u32) -> u32 {
        bump(values);
        // SAFETY: it points into `values`.
        unsafe { *first }
    }
    #[accel::kernels]
    fn through_a_pointer(values: &mut Vec<u32>, get: unsafe fn(usize) -> u32, at: usize) -> u32 {
        bump(values);
        // SAFETY: it is the address of the first value.
        unsafe { get(at) }
    }
    unsafe fn load(at: usize) -> u32 {
        // SAFETY: as above.
        unsafe { *std::ptr::with_exposed_provenance(at) }
    }
    #[accel::kernels]
    fn in_a_callee(values: &mut Vec<u32>, at: usize) -> u32 {
        bump(values);
        // SAFETY: as above.
        unsafe { load(at) }
    }
    same("bump", || {
        let values = &mut ramp(1);
        let first = values.as_ptr();
        // SAFETY: as above.
        let body = unsafe { in_the_body(values, &Cursor(first)) };
        let at = first.expose_provenance();
        [
            body,
            in_a_block(values, first),
            through_a_pointer(values, load, at),
            in_a_callee(values, at),
        ]
    });
}
