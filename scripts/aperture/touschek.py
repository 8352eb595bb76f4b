"""Integrate the Touschek rate around one lattice."""

from quarkring.aperture.acceptance.cases import Case, write_case
from quarkring.aperture.acceptance.momentum import radiating_tracker
from quarkring.aperture.acceptance.touschek import Touschek
from quarkring.aperture.lattice.loading import load_ring
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    def measure() -> Case:
        case, beam = Case.read(job.input.aperture), job.settings["beam"]
        tracker = radiating_tracker(load_ring(job.input.ring), job.settings["rf_voltage"], False)
        touschek = Touschek(tracker.ring)
        lifetime = touschek.lifetime(case.tables.pop("profile"), **beam)
        length = touschek.bunch_length(beam["bunch_current"], beam["z_over_n"])
        used = beam | {"bunch_length": beam["bunch_length"] or length}
        used |= {name: getattr(touschek.beam, name) for name in ("emittance_x", "energy_spread")}
        return Case({"lifetime": lifetime} | case.summary | used, case.tables, case.audit)

    write_case(job.output.case, [job.input.aperture], measure)
