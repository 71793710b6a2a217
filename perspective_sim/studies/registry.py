"""Every study, by its name."""

from perspective_sim.studies.area.study import Area
from perspective_sim.studies.audit.gadget_study import GadgetStudy
from perspective_sim.studies.audit.study import Audit
from perspective_sim.studies.branches.study import BranchStudy
from perspective_sim.studies.checker.study import Checker
from perspective_sim.studies.escapes.study import EscapeStudy
from perspective_sim.studies.fuzz.study import LeakFuzz
from perspective_sim.studies.leaks.study import LeakTest
from perspective_sim.studies.profile.study import Profiler
from perspective_sim.studies.slabs.study import SlabStudy
from perspective_sim.studies.study import Study
from perspective_sim.studies.survey.study import ViewSurvey

STUDIES: dict[str, type[Study]] = {
    study.NAME: study
    for study in (
        Profiler,
        Audit,
        GadgetStudy,
        ViewSurvey,
        LeakTest,
        LeakFuzz,
        Checker,
        SlabStudy,
        BranchStudy,
        EscapeStudy,
        Area,
    )
}
