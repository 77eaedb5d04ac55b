"""Files that cannot be written as a literal."""

import io
import json
import tarfile
import zipfile
from functools import cache

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pyorc
import xlwt
from odf import teletype
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def numbered_csv(start, count, more=""):
    """Rows with those ids. `more`, such as ",x", ends each row, in a column of its own."""
    return f"id,v{more and ',more'}\n" + "".join(f"{id},x{more}\n" for id in range(start, start + count))


def parquet(options=None, **columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **(options or {}))
    return file.getvalue()


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, body in members.items():
            archive.writestr(name, body)
    return file.getvalue()


def strict(book):
    """The workbook as Strict Open XML, which differs in its namespaces."""
    renamed = {
        b"schemas.openxmlformats.org/spreadsheetml/2006/main": b"purl.oclc.org/ooxml/spreadsheetml/main",
        b"schemas.openxmlformats.org/officeDocument/2006/relationships": (
            b"purl.oclc.org/ooxml/officeDocument/relationships"
        ),
    }
    return edited(book, renamed)


def edited(archive, replacements):
    with zipfile.ZipFile(io.BytesIO(archive)) as parts:
        members = {name: parts.read(name) for name in parts.namelist()}
    for old, new in replacements.items():
        members = {name: body.replace(old, new) for name, body in members.items()}
    return zipped(members)


def shared_strings_workbook(strings):
    """One column, as Excel writes text and openpyxl does not. `strings` is the XML of each cell's text."""
    cells = (f'<c r="A{n + 1}" t="s"><v>{n}</v></c>' for n in range(len(strings)))
    rows = "".join(f'<row r="{n}" ht="12.8">{cell}</row>' for n, cell in enumerate(cells, start=1))
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    with zipfile.ZipFile(io.BytesIO(workbook(S=[[1]]))) as parts:
        members = {name: parts.read(name).replace(b"</Types>", listed.encode()) for name in parts.namelist()}
    members["xl/worksheets/sheet1.xml"] = (
        f'<worksheet xmlns="{main}"><sheetData>{rows}</sheetData></worksheet>'
    )
    members["xl/sharedStrings.xml"] = (
        f'<sst xmlns="{main}">{"".join(f"<si>{it}</si>" for it in strings)}</sst>'
    )
    return zipped(members)


def tarred(members, mode="w"):
    """`members` is a dict, or pairs if a name repeats."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, body in members.items() if isinstance(members, dict) else members:
            entry, body = tarfile.TarInfo(name), body.encode() if isinstance(body, str) else body
            entry.size = len(body)
            archive.addfile(entry, io.BytesIO(body))
    return file.getvalue()


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def record(name, /, **fields):
    """An Avro schema."""
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": it} for key, it in fields.items()],
    }


def avro(schema, rows, **options):
    file = io.BytesIO()
    fastavro.writer(file, schema, rows, **options)
    return file.getvalue()


class _AsGiven:
    """So that a test can write the days and nanoseconds that Python's types cannot hold."""

    @staticmethod
    def to_orc(value, *_):
        return value

    from_orc = to_orc


def orc(schema, rows, **options):
    """A date is a count of days, and a timestamp is seconds and nanoseconds."""
    file, converters = io.BytesIO(), dict.fromkeys((pyorc.TypeKind.DATE, pyorc.TypeKind.TIMESTAMP), _AsGiven)
    with pyorc.Writer(file, schema, converters=converters, **options) as writer:
        writer.writerows(rows)
    return file.getvalue()


def xls(**sheets):
    """A cell may be a pair of a value and its format."""
    book, file = xlwt.Workbook(), io.BytesIO()
    style = cache(lambda format: xlwt.easyxf(num_format_str=format))
    for title, rows in sheets.items():
        sheet = book.add_sheet(title)
        for number, row in enumerate(rows):
            for at, cell in enumerate(row):
                value, format = cell if isinstance(cell, tuple) else (cell, "General")
                if str(value).startswith("#"):
                    sheet.row(number).set_cell_error(at, value)
                else:
                    sheet.write(number, at, value, style(format))
    book.save(file)
    return file.getvalue()


def ods(**sheets):
    """A cell is text, or a dict of odfpy's attributes with what it shows under "text"."""
    book, file = OpenDocumentSpreadsheet(), io.BytesIO()
    for title, rows in sheets.items():
        book.spreadsheet.addElement(sheet := Table(name=title))
        for row in rows:
            sheet.addElement(cells := TableRow())
            for given in row:
                attributes = (
                    dict(given) if isinstance(given, dict) else {"valuetype": "string", "text": given}
                )
                text = attributes.pop("text", None)
                cells.addElement(cell := TableCell(**attributes))
                if text is not None:
                    cell.addElement(paragraph := P())
                    teletype.addTextToElement(paragraph, text)
    book.write(file)
    return file.getvalue()
