import gzip

import numpy as np
import pandas as pd
import pytest

import gatewright as gw

EXPECTED = [[1.5, 2000, 1], [-0.25, 3, 0], [4, 0.125, 1]]
SAVED = {
    "plain": "CD4,Naïve,T\n1.5,2000,1\n-0.25,3,0\n4,0.125,1\n",
    "semicolons": "CD4;Naïve;T\r\n1,5;2000;1\r\n-0,25;3;0\r\n4;0,125;1\r\n",
    "tabs": "CD4\tNaïve\tT\n1.5\t2e3\t1\n-0.25\t3\t0\n4\t0.125\t1",
    "title": "Export of 2 May,,\n\nCD4,Naïve,T\n1.5,2000,1\n,,\n\n-0.25,3,0\n4,0.125,1\n,,\n",
    "index": ",CD4,Naïve,T\n0,1.5,2000,True\n1,-0.25,3,False\n2,4,0.125,True\n",
    "row names": '"CD4","Naïve","T"\n"1",1.5,2000,1\n"2",-0.25,3,0\n"3",4,0.125,1\n',
    "spaces": "CD4, Naïve, T\n1.5, 2000, 1\n-0.25, 3, 0\n4, 0.125, 1\n",
}


def assert_expected(path):
    sample = gw.read_sample(path)
    assert sample.name == "donor.1"
    assert [channel.name for channel in sample.channels] == ["CD4", "Naïve", "T"]
    assert sample.to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form, encoding):
    (tmp_path / "donor.1.csv").write_bytes(SAVED[form].encode(encoding))
    assert_expected(tmp_path / "donor.1.csv")


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "parquet.gz", "CSV"])
def test_parquet_and_gzip(tmp_path, suffix):
    frame = pd.DataFrame(EXPECTED, columns=["CD4", "Naïve", "T"])
    content = frame.to_parquet() if "parquet" in suffix else frame.to_csv(index=False).encode()
    path = tmp_path / f"donor.1.{suffix}"
    path.write_bytes(gzip.compress(content) if suffix.endswith("gz") else content)
    assert_expected(path)


def test_a_point_beside_decimal_commas_is_never_read_as_a_decimal(tmp_path):
    (tmp_path / "a.csv").write_text("x;y;FSC\n1,5;0,5;45.210\n2,5;1,5;1.500\n")
    assert list(gw.read_sample(tmp_path / "a.csv").annotations) == ["FSC"]


def test_text_columns_are_kept_apart_and_a_stray_cell_is_not_a_number(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,cluster\n1,5,B\n2,6,T\noops,7,T\n")
    sample = gw.read_sample(tmp_path / "a.csv")
    assert sample.annotations["cluster"].tolist() == ["B", "T", "T"]
    assert np.isnan(sample.to_numpy()[:, 0]).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"x,y,z\n1,2,3\n4,5,6\n7,8", "truncated"),
        ("a.csv.gz", gzip.compress(b"x,y\n" + b"1,2\n" * 99999)[:-20], "truncated|damaged"),
        ("a.csv", b"1,2\n3,4\n", "no header"),
        ("a.csv", b"", "no header"),
        ("a.csv", b'x,y\n"1,234",5\n"2,500",6\n', "decimals or thousands"),
        ("a.parquet", b"PAR1", "not a table"),
    ],
)
def test_bad_tables_are_refused_by_name(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(gw.InputError, match=f"{name}.*({cause})"):
        gw.read_sample(tmp_path / name)
