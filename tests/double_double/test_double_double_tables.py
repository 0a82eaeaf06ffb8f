import shutil

import pytest

from tools import gen_series, generated


@pytest.mark.slow
def test_the_tables_are_what_their_generator_writes():
    assert gen_series.main(["--check"]) == 0
    assert {path.stem for path in gen_series.TABLES.iterdir()} == {header.__name__ for header in gen_series.HEADERS}


def test_an_edited_table_fails_the_check_until_it_is_written_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(gen_series, "TABLES", shutil.copytree(gen_series.TABLES, tmp_path / "tables"))
    monkeypatch.setattr(generated, "ROOT", tmp_path)
    table = gen_series.TABLES / "constants.cuh"
    table.write_text(table.read_text().replace("0x1.921fb", "0x1.921fc"))
    assert gen_series.main(["--check", "constants"]) == 1
    assert "out of date: tables/constants.cuh" in capsys.readouterr().out
    assert gen_series.main(["constants"]) == gen_series.main(["--check", "constants"]) == 0
