//! Where the directories are, and whether they can be directories.

use super::Exam;
use crate::app::DirSource;
use crate::error::{Level, Result};
use crate::platform::disk::Kind;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let (paths, disk) = (exam.app.paths()?, exam.app.disk().clone());
    for (name, dir) in [("data", paths.data), ("config", paths.config)] {
        let source = match dir.source {
            DirSource::Option => "given by an option".to_owned(),
            DirSource::Env => format!("given by {}", dir.variable),
            DirSource::Peek => format!("given by {} in a .env file", dir.variable),
            DirSource::Default => "the default".to_owned(),
        };
        let is_link = disk.read_link(&dir.path).is_ok_and(|target| target.is_some());
        let check = match disk.stat_if_present(&dir.path).map(|stat| stat.map(|stat| stat.kind)) {
            Ok(Some(Kind::Directory)) => {
                exam.check(Level::Ok, format!("the {name} directory is {source}"))
            }
            Ok(None) if is_link => exam
                .check(
                    Level::Error,
                    format!("the {name} directory is a symlink that leads nowhere"),
                )
                .with_hint("mount its volume, or point the link at a folder"),
            Ok(None) => exam.check(
                Level::Ok,
                format!("the {name} directory is {source}, and is not there yet"),
            ),
            Ok(Some(_)) => exam
                .check(Level::Error, format!("a file stands where the {name} directory should be"))
                .with_hint(format!("move it away, or set {}", dir.variable)),
            Err(error) => super::Check::from_error(exam.topic, error),
        };
        exam.report(check.with_path(dir.path));
    }
    exam.take_warnings().into_iter().for_each(|warning| exam.report_warning(warning));
    Ok(())
}
