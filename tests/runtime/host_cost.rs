//! What a warm call in the engine layer may not do. The benchmark of the same name times it.

#[path = "../../benches/host_cost/calls.rs"]
mod calls;
#[path = "../../benches/host_cost/heap.rs"]
mod heap;

#[test]
fn a_warm_op_call_does_not_touch_the_heap() {
    assert_eq!(
        heap::allocations_in(|| drop(std::hint::black_box(vec![0]))),
        1
    );
    let ops = calls::Ops::prepare().unwrap();
    for (name, call) in calls::ALL {
        assert_eq!(heap::allocations_in(|| call(&ops).unwrap()), 0, "{name}");
    }
}
