//! The sketch file: a stored one, and damaged ones.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use sketchmix_sketch::{Error, Sketch, write_atomically};

/// Version 1: the rows (1, 2), (3, 5), (-2, 0.5) and (1e9, 0), and one with a missing value.
const PLAIN: &[u8] = include_bytes!("golden/plain-v1.sketch");
const PRIVATE: &[u8] = include_bytes!("golden/private-v1.sketch");

#[test]
fn stored_sketches_open_whole() {
    let sketch = Sketch::from_bytes(PLAIN).unwrap();
    assert_eq!((sketch.rows(), sketch.sums().skipped, sketch.sums().shells.len()), (4, 1, 2));
    let plan = sketch.plan();
    assert_eq!(plan.columns, ["a", "b"]);
    for (value, frequency) in sketch.values().iter().zip(plan.frequencies_in_input_units().column_iter()) {
        let phase = |[a, b]: [f64; 2]| frequency[0] * (a - plan.origin[0]) + frequency[1] * (b - plan.origin[1]);
        let sines = [[1.0, 2.0], [3.0, 5.0], [-2.0, 0.5], [1e9, 0.0]].map(|row| phase(row).sin());
        assert!((value.im - sines.iter().sum::<f64>() / 4.0).abs() < 1e-5);
    }
    let private = Sketch::from_bytes(PRIVATE).unwrap();
    assert_eq!((private.releases()[0].epsilon, private.releases()[0].delta), (2.0, 1e-6));
    assert!(sketch.to_bytes() == PLAIN && private.to_bytes() == PRIVATE);
}

#[test]
fn each_kind_of_damage_has_its_own_error() {
    let changed = |at: usize, mask: u8| {
        let mut bytes = PLAIN.to_vec();
        bytes[at] ^= mask;
        Sketch::from_bytes(&bytes).unwrap_err()
    };
    assert!((0..PLAIN.len()).all(|length| matches!(Sketch::from_bytes(&PLAIN[..length]), Err(Error::Truncated(_)))));
    assert!((12..PLAIN.len()).all(|at| matches!(changed(at, 1 << (at % 8)), Error::Damaged(_))));
    assert!(matches!(changed(8, 3), Error::FutureVersion(2)));
    assert!(matches!(changed(0, 1), Error::NotASketch));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// The checksum is mended, so the damage reaches the parser.
    #[test]
    fn damaged_sections_give_an_error_or_a_valid_sketch(changes in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut bytes = PLAIN.to_vec();
        let (body, checksum) = bytes[24..].split_at_mut(PLAIN.len() - 28);
        changes.iter().for_each(|(at, byte)| *at.get_mut(body) = *byte);
        checksum.copy_from_slice(&crc32fast::hash(body).to_le_bytes());
        if let Ok(sketch) = Sketch::from_bytes(&bytes) {
            prop_assert!(sketch.plan().validate().is_ok() && sketch.values().len() == sketch.plan().frequencies.size());
        }
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept.sketch");
    std::fs::write(&path, PLAIN).unwrap();
    let outcome =
        write_atomically(&path, |file| file.write_all(&[0; 100_000]).and(Err(std::io::ErrorKind::StorageFull.into())));
    assert_eq!(outcome.map_err(|error: std::io::Error| error.kind()), Err(std::io::ErrorKind::StorageFull));
    assert!(std::fs::read(&path).unwrap() == PLAIN && folder.path().read_dir().unwrap().count() == 1);
}
