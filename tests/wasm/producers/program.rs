// A tour of Rust: formatting, errors, trait objects, collections, closures and wide integers.

use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::{cell::RefCell, error::Error, fmt::Debug, hint::black_box, rc::Rc};

trait Shape: Debug {
    fn area(&self) -> f64;
}

#[derive(Debug)]
struct Circle(f64);

impl Shape for Circle {
    fn area(&self) -> f64 {
        std::f64::consts::PI * self.0 * self.0
    }
}

impl Shape for (u32, u32) {
    fn area(&self) -> f64 {
        f64::from(self.0 * self.1)
    }
}

fn formatting() {
    let x = black_box(2.0_f64);
    println!("{} {:>5} {:<5}| {:#x} {:08b} {:?}", -42, 42, 42, 48879, 37, "größe\t");
    println!("{} {:.3} {:e} {} {}", x.sqrt(), x.exp(), x / 3e7, x / 0.0, (x * 1e30) as i32);
    let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Circle(1.5)), Box::new((2, 3))];
    for shape in black_box(&shapes) {
        println!("{shape:?} has area {:.2}", shape.area());
    }
}

// A panic aborts on this target, so failures are values.
fn divide(text: &str) -> Result<i64, Box<dyn Error>> {
    let (above, below) = text.split_once('/').ok_or("no slash")?;
    Ok(above.parse::<i64>()?.checked_div(below.parse()?).ok_or("no quotient")?)
}

fn errors() {
    for text in black_box(["-84/2", "1/0", "-9223372036854775808/-1", "x/2", "7"]) {
        match divide(text) {
            Ok(quotient) => println!("{text} = {quotient}"),
            Err(error) => println!("{text}: {error}"),
        }
    }
}

fn collections() {
    let mut counts = BTreeMap::new();
    for word in "one fish two fish red fish blue fish".split(' ') {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
    let residues: HashSet<u32> = (0..2000).map(|i| i * i % 101).collect();
    let sorted = residues.into_iter().collect::<BinaryHeap<_>>().into_sorted_vec();
    println!("{counts:?} {} {:?}", sorted.len(), &sorted[..6]);
}

fn closures() {
    let log = Rc::new(RefCell::new(Vec::new()));
    let recorder = |step: i32| -> Box<dyn Fn(i32)> {
        let log = Rc::clone(&log);
        Box::new(move |x| log.borrow_mut().push(x * step))
    };
    (1..5).map(recorder).zip(10..).for_each(|(record, x)| black_box(record)(x));
    println!("{:?}, {} owner", log.borrow(), Rc::strong_count(&log));
}

fn wide_integers() {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(1099511628211);
    let hash = black_box("WebAssembly").bytes().fold(0xcbf29ce484222325, step);
    println!("{hash:x} {} {} {}", hash as i64 / 1000003, hash.count_ones(), hash.rotate_left(13));
    println!("{} {:?}", u128::from(hash).pow(2) / 1000003, hash.overflowing_mul(3));
}

fn main() {
    [formatting, errors, collections, closures, wide_integers].iter().for_each(|step| step());
}
