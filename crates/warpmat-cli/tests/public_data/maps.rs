use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use warpmat::{Costs, Device, Planner, Point};
use warpmat_io::ReadOptions;

use crate::support::{Folder, rows};

/// Free, occupied and unknown cells, as the data's README gives them.
pub const ROS_COUNTS: [(&str, [usize; 3]); 4] = [
    ("turtlebot3/map.yaml", [7939, 795, 138_722]),
    ("depot/depot.yaml", [179_481, 5947, 0]),
    ("small_warehouse/map.yaml", [93_698, 3673, 23_607]),
    ("testmap/testmap.yaml", [71, 29, 0]),
];

pub fn ros_counts(path: &Path, [free, obstacles, unknown]: [usize; 3]) {
    let folder = Folder::with(&[]);
    folder.copy(path.parent().unwrap(), "ros");
    let ran = folder
        .run(&format!("info ros/{}", path.file_name().unwrap().display()))
        .ends(0, &[]);
    assert!(
        ran.out.contains(&format!(
            "free: {free}\nobstacles: {obstacles}\nunknown: {unknown}\n"
        )),
        "{}",
        ran.out
    );
    assert_eq!(
        ran.err.contains("205"),
        path.ends_with("depot.yaml"),
        "{}",
        ran.err
    );
}

/// A scenario, read here without the code under test.
struct Scenario {
    map: PathBuf,
    /// Start x and y, goal x and y, and the published length.
    queries: Vec<([usize; 4], f64)>,
    decimals: usize,
    /// Holds the files `map` and `scen`.
    folder: Folder,
}

impl Scenario {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let lines = text.lines().skip(1).filter(|line| !line.trim().is_empty());
        let lines: Vec<Vec<&str>> = lines
            .map(|line| line.split_whitespace().collect())
            .collect();
        let query = |fields: &Vec<&str>| {
            (
                [4, 5, 6, 7].map(|at| fields[at].parse().unwrap()),
                fields[8].parse().unwrap(),
            )
        };
        let decimals = lines
            .iter()
            .filter_map(|fields| Some(fields[8].split_once('.')?.1.len()))
            .max()
            .unwrap();
        let map = path.with_file_name(lines[0][1].rsplit('/').next().unwrap());
        let folder = Folder::with(&[("scen", &text)]);
        folder.copy(&map, "map");
        Self {
            map,
            queries: lines.iter().map(query).collect(),
            decimals,
            folder,
        }
    }

    #[track_caller]
    fn assert_published(&self, found: f64, published: f64) {
        let tolerance = match self.decimals {
            2 => 0.0051,
            8 => 1e-6,
            _ => 1e-5 * published,
        };
        assert!(
            (found - published).abs() <= tolerance,
            "{found} is published as {published}"
        );
    }
}

pub fn lengths_match(path: &Path, device: &str, flag: &str) {
    let scenario = Scenario::read(path);
    let count = scenario.queries.len();
    let ran = scenario
        .folder
        .run(&format!("grid scenarios map scen {flag} --device {device}"));
    let lengths = rows(&ran.ends(0, &[&format!("{count} of {count}")]).out);
    assert_eq!(lengths.len(), count);
    for (found, &(_, published)) in lengths.iter().zip(&scenario.queries) {
        scenario.assert_published(found[0], published);
    }
}

pub fn all_pairs_match(path: &Path, device: &str) {
    let scenario = Scenario::read(path);
    let table = rows(&scenario.folder.out(&format!(
        "grid distances map --cells cells --device {device}"
    )));
    let cells = rows(&scenario.folder.read("cells"));
    let index: HashMap<_, _> = cells
        .iter()
        .map(|cell| (cell[0] as usize, cell[1] as usize))
        .zip(0..)
        .collect();
    for &([x, y, goal_x, goal_y], published) in &scenario.queries {
        scenario.assert_published(table[index[&(x, y)]][index[&(goal_x, goal_y)]], published);
    }
}

/// Every query's route comes from the library, which spares thousands of processes; every
/// hundredth also from the command.
pub fn routes_are_legal(path: &Path) {
    let scenario = Scenario::read(path);
    let letters = fs::read_to_string(&scenario.map).unwrap();
    let letters: Vec<&[u8]> = letters.lines().skip(4).map(str::as_bytes).collect();
    let (map, _) = warpmat_io::read_map(&scenario.map, &ReadOptions::new()).unwrap();
    let planner = Planner::new(map.grid(), &Costs::octile(), &Device::cpu()).unwrap();
    for (number, &([x, y, goal_x, goal_y], published)) in scenario.queries.iter().enumerate() {
        let (start, goal) = (Point::new(x, y), Point::new(goal_x, goal_y));
        let route = planner.route(start, goal).unwrap().expect("a route");
        let points = route.points();
        assert_eq!((points[0], points[points.len() - 1]), (start, goal));
        let cost = |step: &[Point]| {
            let (from, to) = (step[0], step[1]);
            let (across, down) = (from.x.abs_diff(to.x), from.y.abs_diff(to.y));
            assert_eq!(across.max(down), 1);
            assert!(
                [(to.x, to.y), (from.x, to.y), (to.x, from.y)]
                    .iter()
                    .all(|&(x, y)| letters[y][x] == b'.')
            );
            ((across + down) as f64).sqrt()
        };
        let length: f64 = points.windows(2).map(cost).sum();
        assert!((length - route.length()).abs() <= 1e-9 * length);
        scenario.assert_published(length, published);
        if number % 100 == 0 {
            let ran = scenario.folder.run(&format!(
                "grid route map --from {x},{y} --to {goal_x},{goal_y}"
            ));
            let printed = rows(&ran.ends(0, &[&format!("length: {}\n", route.length())]).out);
            assert!(
                printed
                    .iter()
                    .map(|cell| Point::new(cell[0] as usize, cell[1] as usize))
                    .eq(points.iter().copied())
            );
        }
    }
}
