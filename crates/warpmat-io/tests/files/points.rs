use warpmat_io::{Input, Place, ReadOptions, Result, read_points};

use crate::assert_error;

/// The points as `name@x,y`, joined by `/`.
fn read(text: &str) -> Result<String> {
    let (points, _) = read_points(Input::from_bytes("points", text), &ReadOptions::new())?;
    let shown = points
        .iter()
        .map(|point| format!("{}@{}", point.name().unwrap_or(""), point.place()));
    Ok(shown.collect::<Vec<_>>().join("/"))
}

#[test]
fn every_spelling_of_named_points() {
    for file in [
        "dock 1.5 -2\naisle 3 4 5\n",
        "dock,1.5,-2\r\naisle 3,4,5",
        "dock 1.5,-2\naisle 3,4,5",
        "dock;1,5;−2;\naisle 3;4;5;\n",
        "# stations\nname x y\ndock 1.5 -2 # by the door\n\"aisle 3\" 4 5\n",
        "name x y yaw\ndock 1.5 -2 0.5\naisle 3 4 5 0\n",
        "Stations\nCount,2\nName,X (m),Y (m)\n,-,-\ndock,1.5,-2\naisle 3,4,5\nTotal,5.5,3\n",
        "y,x,name,notes\n-2,1.5,dock,\"a, b\"\n5,4,aisle 3,\n",
        ",name,x,y\n0,dock,1.5,-2\n1,aisle 3,4,5\n",
    ] {
        assert_eq!(read(file).unwrap(), "dock@1.5,-2/aisle 3@4,5", "{file:?}");
    }
}

#[test]
fn names_are_optional_and_may_be_numbers() {
    assert_eq!(read("1,2\n3,4\n").unwrap(), "@1,2/@3,4");
    assert_eq!(read("row col\n1 2\n").unwrap(), "@2,1");
    assert_eq!(
        read("007 1 2\n3 4\nBay #2 5 6\n").unwrap(),
        "007@1,2/@3,4/Bay #2@5,6"
    );
    assert_eq!(read("17\n4\n").unwrap(), "@17/@4");
}

#[test]
fn doubtful_lines_are_refused() {
    assert_error(read("a 1\nb 2 3\n"), &["line 1"]);
    assert_error(read("a,1,\nb,2,3\n"), &["line 1"]);
    assert_error(read("a,1,2x\nb,2,3\n"), &["line 1, column 3"]);
    assert_error(read("1.5 2.5 0\n"), &["line 1", "header"]);
    assert_error(read("a,1,5,2,5\n"), &["line 1", "semicolons"]);
    assert_error(read("a 1,5 2,5\n"), &["--decimal-comma"]);
    assert_error(read("a 1 nan\n"), &["column 3"]);
    assert_error(read("name,x,y\n"), &["no points"]);
}

#[test]
fn places_on_the_command_line() {
    assert_eq!("-1.5, 2".parse::<Place>().unwrap(), Place::At(-1.5, 2.0));
    assert_eq!("15".parse::<Place>().unwrap(), Place::Number(15));
    for wrong in ["1,", "1.5", "1,2,3", "a,b", "inf,0", ""] {
        assert_error(wrong.parse::<Place>(), &["X,Y"]);
    }
}
