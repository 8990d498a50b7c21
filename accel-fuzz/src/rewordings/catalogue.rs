//! Reads `loops.txt` and `rules.txt`: families of named entries, whose lines each begin with a keyword.

pub struct Entry {
    pub family: &'static str,
    pub name: &'static str,
    lines: Vec<(&'static str, &'static str)>,
}

pub fn read(text: &'static str) -> Vec<Entry> {
    let (mut family, mut entries) = ("", Vec::new());
    for paragraph in text.split("\n\n").filter(|paragraph| !paragraph.starts_with('#')) {
        let mut lines = paragraph.lines();
        let name = lines.next().expect("a paragraph has a line");
        match name.strip_prefix("== ") {
            Some(heading) => family = heading,
            None => {
                let lines = lines.map(|line| line.split_once(' ').expect("a keyword comes first"));
                entries.push(Entry { family, name, lines: lines.collect() });
            }
        }
    }
    entries
}

impl Entry {
    pub fn each(&self, keyword: &str) -> impl Iterator<Item = &'static str> {
        self.lines.iter().filter(move |line| line.0 == keyword).map(|line| line.1.trim())
    }

    pub fn joined(&self, keyword: &str) -> String {
        self.each(keyword).collect::<Vec<_>>().join(" ")
    }
}
