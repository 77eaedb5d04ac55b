"""Files that cannot be written as a literal."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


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
