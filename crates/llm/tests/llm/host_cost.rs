//! What a warm call may not do. The benchmark of the same name times it.

#[path = "../../benches/warm_calls/mod.rs"]
pub mod warm_calls;

#[test]
fn a_warm_call_does_not_touch_the_heap() {
    warm_calls::for_each(|trial, call| {
        // The first use of a kernel reads its bundle.
        call();
        assert_eq!(warm_calls::heap::allocations_in(call), 0, "{trial}");
    })
    .unwrap();
}
