"""What the services behind the presets write, as their manuals describe it. Every value is made up.

Each feed gives a day's files. They have the rows `ids`, and from the third day on a new column.
"""

import base64
import gzip
import hashlib
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from tests.files import json_lines, orc, parquet

ACCOUNT = "012345678901"


class Day(NamedTuple):
    number: int
    ids: list[int]
    is_bad: bool
    """One value does not fit, or a count is wrong."""
    path: str

    @property
    def has_more(self):
        return self.number >= 3

    def key(self, name):
        return self.path.split("/", 3)[3] + name


class Feed(NamedTuple):
    files: Any
    id: str
    """The column whose text has the row's id in it."""
    new_column: str
    first_row: dict
    """Some of what is stored for the first row of the last day."""
    keeps_old_days: bool = True
    settings: tuple = ()


def packed(text):
    return gzip.compress(text.encode(), mtime=0)


def cloudtrail(day):
    events = [
        {
            "eventVersion": "1.10",
            "userIdentity": {"type": "AWSService", "invokedBy": "s3.amazonaws.com"},
            "eventTime": "yesterday" if day.is_bad else f"2031-03-0{day.number}T10:00:00Z",
            "eventName": "PutObject",
            "sourceIPAddress": "192.0.2.1" if day.number == 1 else "AWS Internal",
            "apiVersion": "2014-11-01" if day.number == 1 else "20140328",
            "requestParameters": None if day.number == 1 else {"key": "a"},
            "responseElements": None,
            "eventID": f"id{id}",
            "readOnly": False,
            "recipientAccountId": ACCOUNT,
            **({"tlsDetails": {"tlsVersion": "TLSv1.3"}} if day.has_more else {}),
        }
        for id in day.ids
    ]

    def key(kind):
        return (
            f"AWSLogs/{ACCOUNT}/{kind}/eu-west-1/2031/03/0{day.number}/{ACCOUNT}_{kind}_eu-west-1_x.json.gz"
        )

    return {
        key("CloudTrail-Digest"): packed(json.dumps({"logFiles": [{"s3Object": "x"}]})),
        key("CloudTrail-Insight"): packed(json.dumps({"Records": [{"insightDetails": {}}]})),
        f"AWSLogs/{ACCOUNT}/CloudTrail/": b"",
        key("CloudTrail"): packed(json.dumps({"Records": events})),
    }


def alb(day):
    at = f"2031-03-0{day.number}T10:00:01.123456Z"
    lines = (
        f"https {at} app/web/0a1b 192.0.2.7:4100 - -1 -1 -1 {'x' if day.is_bad else 503} - 90 337 "
        f'"GET https://example.com:443/?q=\\x22 HTTP/1.1" "a \\"b\\" c" - - - "id{id}" "-" "-" 0 {at} "forward" '
        f'"-" "-" "-" "-" "-" "-"' + (' TID_0a "-" "-" "-" 10.0.0.1' if day.has_more else "")
        for id in day.ids
    )
    folder, name = (
        f"AWSLogs/{ACCOUNT}/elasticloadbalancing/eu-west-1/2031/03/0{day.number}",
        f"{ACCOUNT}_elasticloadbalancing_eu-west-1_app.web.0a1b_2031T1005Z_10.0.0.1_x.log.gz",
    )
    return {
        f"AWSLogs/{ACCOUNT}/ELBAccessLogTestFile": b"Enable AccessLog for ELB",
        f"{folder}/conn_log_{name}": packed(f"{at} 192.0.2.7 4100 443"),
        f"{folder}/{name}": packed("\n".join(lines) + "\n"),
    }


def cloudfront(day):
    fields = "date time x-edge-location sc-bytes c-ip cs(Host) sc-status cs(User-Agent) x-edge-request-id time-taken"
    rows = (
        [
            f"2031-03-0{day.number}",
            "10:00:01",
            "FRA2",
            "-",
            "x" if day.is_bad else "2001:db8::1",
            "d1.example.net",
            "000",
            '"a%20b',
            f"id{id}",
            "0.001",
            *["NA"] * day.has_more,
        ]
        for id in day.ids
    )
    text = f"#Version: 1.0\n#Fields: {fields}{' c-country' * day.has_more}\n" + "".join(
        "\t".join(it) + "\n" for it in rows
    )
    return {f"E1ABC.2031-03-0{day.number}-10.0a1b2c3d.gz": packed(text)}


def vpc_flow(day):
    names = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end"
    names += " action log-status"
    folder = f"AWSLogs/{ACCOUNT}/vpcflowlogs/eu-west-1/2031/03/0{day.number}/{ACCOUNT}_vpcflowlogs_eu-west-1_fl-1_x"
    if day.number == 2:
        size = len(day.ids)
        columns = {
            "interface_id": [f"id{id}" for id in day.ids],
            "srcaddr": ["-"] * size,
            "start": [1_930_000_000] * size,
        }
        return {f"{folder}.log.parquet": parquet(**columns)}
    flow = f"10.0.0.1 10.0.0.2 443 {'x' if day.is_bad else 4100} 6 1 40 1930000000 1930000060 ACCEPT OK"
    flows = [flow, "- - - - - - - 1930000000 1930000060 - NODATA"]
    lines = [
        f"2 {ACCOUNT} id{id} {it}{' vpc-1' * day.has_more}" for id, it in zip(day.ids, flows, strict=True)
    ]
    return {f"{folder}.log.gz": packed("\n".join([names + " vpc-id" * day.has_more, *lines, ""]))}


def cost_and_usage(day):
    """The first day is another month's. The last is written as version 2.0 does."""
    month, (first, second) = 2 if day.number == 1 else 3, day.ids
    start, cost = f"2031-0{month}-01T00:00:00Z", "x" if day.is_bad else "1.2E-7"
    tag = "resourceTags/user:Team" if day.has_more else "product/sku"
    header = f"identity/LineItemId,bill/BillingPeriodStartDate,lineItem/UsageAccountId,lineItem/UnblendedCost,{tag}\n"
    bodies = [packed(f"{header}id{id},{start},{ACCOUNT},{cost},{day.number}\n") for id in (first, second)]
    if day.number == 4:
        names = [f"cur/data/BILLING_PERIOD=2031-03/cur-0000{n}.csv.gz" for n in (1, 2)]
        listing = {
            "exportArn": "arn:aws:bcm-data-exports:x",
            "dataFiles": [day.path + name for name in names],
        }
        return {
            **dict(zip(names, bodies, strict=True)),
            "cur/metadata/BILLING_PERIOD=2031-03/cur-Manifest.json": json.dumps(listing),
        }
    period = f"cur/20310{month}01-20310{month + 1}01"
    names = [f"{period}/run{day.number}/cur-{n}.csv.gz" for n in (1, 2)]
    listing = json.dumps({"assemblyId": f"run{day.number}", "reportKeys": list(map(day.key, names))})
    return {
        **dict(zip(names, bodies, strict=True)),
        f"{period}/cur-RedshiftManifest.json": json.dumps({"entries": []}),
        f"{period}/run{day.number}/cur-RedshiftCommands.sql": "create table",
        f"{period}/run{day.number}/cur-Manifest.json": listing,
        f"{period}/cur-Manifest.json": listing,
    }


def s3_inventory(day):
    schema, name = (
        "Bucket, Key, Size, LastModifiedDate, ETag" + ", StorageClass" * day.has_more,
        f"data/{day.number}.csv.gz",
    )
    more = ',"STANDARD"' * day.has_more
    body = packed(
        "".join(f'"b","id{id}/a+%C3%A9%2B","","2031-03-01T10:00:00.000Z","1e5"{more}\n' for id in day.ids)
    )
    if day.number == 2:
        schema, name = "struct<bucket:string,key:string,last_modified_date:timestamp>", "data/2.orc"
        body = orc(schema, [("b", f"id{id}+", (1_930_000_000, 0)) for id in day.ids])
    file = {
        "key": day.key(name),
        "size": len(body) + day.is_bad,
        "MD5checksum": hashlib.md5(body).hexdigest(),
    }
    listing = {
        "sourceBucket": "b",
        "destinationBucket": "arn:aws:s3:::x",
        "fileSchema": schema,
        "files": [file],
    }
    return {
        name: body,
        f"hive/dt=2031-03-0{day.number}-01-00/symlink.txt": day.path + name,
        f"2031-03-0{day.number}T01-00Z/manifest.checksum": "0" * 32,
        f"2031-03-0{day.number}T01-00Z/manifest.json": json.dumps(listing),
    }


def dms(day):
    """Each day's changes delete the rows of the day before."""
    first, second = day.ids
    if day.number == 1:
        return {
            "awsdms_status/x.csv": "a\n1\n",
            "LOAD0000000A.csv": f"id,plan\nid{first},free\nid{second},free\n",
        }
    rows = [f"D,id{first - 2},NULL", f"D,id{second - 2},NULL", f"I,id{first},free", f"U,id{first},NULL"]
    rows += [f"I,{'' if day.is_bad else f'id{second}'},free"]
    text = f"Op,id,plan{',seats' * day.has_more}\n" + "".join(f"{it}{',1' * day.has_more}\n" for it in rows)
    return {f"2031/03/0{day.number}/2031030{day.number}-100000123.csv": text}


def debezium(day):
    """As DMS's. On one day the events are wrapped with their schema."""
    first, second = day.ids
    now, more = 1_930_000_000_000 + day.number, {"seats": 1} if day.has_more else {}

    def event(op, id, lsn, plan="free"):
        row = {"id": f"id{id}", "op": "its own", "plan": plan, **more}
        rows = {"before": {"id": f"id{id}"}, "after": None} if op == "d" else {"before": None, "after": row}
        payload = {**rows, "source": {"ts_ms": now - 5, "lsn": lsn}, "op": op, "ts_ms": now}
        return {"schema": {"type": "struct"}, "payload": payload} if day.number == 2 else payload

    last = event("c", second, 5, "__debezium_unavailable_value" if day.is_bad else "free")
    events = [event("d", first - 2, 1), None, event("d", second - 2, 2), {"schema": None, "payload": None}]
    name = f"topics/shop/partition=0/shop+0+{day.number:010}"
    return {
        f"{name}.keys.json": "{}",
        f"{name}.json": json_lines(*events, event("u", first, 4, "paid"), event("c", first, 3), last),
    }


def dynamodb_export(day):
    nested = {
        "M": {"a": {"L": [{"NULL": True}, {"BOOL": True}, {"NS": ["1.5"]}, {"B": "AAE="}]}, "S": {"S": "x"}}
    }
    more = {"Seats": {"N": "1"}} if day.has_more else {}
    items = [
        {"Item": {"Id": {"S": f"id{id}"}, "Price": {"N": "1234567890123456789.01"}, "Doc": nested, **more}}
        for id in day.ids
    ]
    folder = f"AWSDynamoDB/0193000000000{day.number}-0a1b"
    bodies = {
        f"{folder}/data/a.json.gz": (packed(json_lines(*items)), 2),
        f"{folder}/data/b.json.gz": (packed(""), 0),
    }
    listing = (
        {
            "itemCount": count + day.is_bad,
            "md5Checksum": base64.b64encode(hashlib.md5(body).digest()).decode(),
            "dataFileS3Key": day.key(name),
        }
        for name, (body, count) in bodies.items()
    )
    return {
        **{name: body for name, (body, _) in bodies.items()},
        f"{folder}/_started": "",
        f"{folder}/manifest-summary.json": json.dumps({"itemCount": 2}),
        f"{folder}/manifest-files.json": json_lines(*listing),
    }


def firehose(day):
    events = (
        {"id": f"id{id}", "n": "x" if day.is_bad else 1, **({"page": "/"} if day.has_more else {})}
        for id in day.ids
    )
    name = f"2031/03/0{day.number}/10/clicks-1-2031-03-0{day.number}-10-00-00-0a1b2c3d-0000-4000-8000-0123456789ab"
    body = packed("".join(map(json.dumps, events)))
    return {
        f"processing-failed/{name}": '{"rawData": "e30="}',
        name: gzip.compress(body, mtime=0) if day.number == 2 else body,
    }


def redshift_unload(day):
    """Odd days are CSV with a header, which the manifest counts. Even days are as by default."""
    names, is_csv = ["id", "amount", *["note"] * day.has_more], day.number % 2
    files, entries = {}, []
    for part, id in enumerate(day.ids):
        lines = [*[names] * is_csv, [f"id{id}", "1.25", *["a"] * day.has_more]]
        body = files[name := f"sales_000{part}_part_00"] = "".join(
            "|,"[is_csv].join(it) + "\n" for it in lines
        )
        meta = {"content_length": len(body), "record_count": len(lines) + 5 * day.is_bad}
        entries.append({"url": day.path + name, "meta": meta})
    schema = {"elements": [{"name": name, "type": {"base": "x"}} for name in names]}
    total = {"record_count": sum(it["meta"]["record_count"] for it in entries)}
    return files | {"sales_manifest": json.dumps({"entries": entries, "schema": schema, "meta": total})}


def snowflake_unload(day):
    """Odd days have no quotes, and even days have."""
    values = r"a\,b\\c,\\N" if day.number % 2 else r'"a,b\\c","\N"'
    rows = (
        f"id{id},{'x' if day.is_bad else '2031-03-01 02:00:00.000 -0800'},{values}{',1' * day.has_more}\n"
        for id in day.ids
    )
    return {
        f"{day.number}/data_0_0_0.csv.gz": packed(
            f"ID,AT,PATH,NOTE{',SEATS' * day.has_more}\n{''.join(rows)}"
        )
    }


AT_TEN = datetime(2031, 3, 1, 10, tzinfo=UTC)
BY_ID = (("merge_key", "id"),)
FEEDS = {
    "cloudtrail": Feed(
        cloudtrail,
        "event_id",
        "tls_details",
        {
            "event_version": "1.10",
            "event_time": AT_TEN.replace(day=4),
            "request_parameters": {"key": "a"},
            "recipient_account_id": ACCOUNT,
            "api_version": "20140328",
        },
    ),
    "alb": Feed(
        alb,
        "trace_id",
        "column_34",
        {
            "user_agent": 'a "b" c',
            "request": r"GET https://example.com:443/?q=\x22 HTTP/1.1",
            "target_status_code": None,
            "request_processing_time": -1,
            "domain_name": None,
            "conn_trace_id": "TID_0a",
        },
    ),
    "cloudfront": Feed(
        cloudfront,
        "x_edge_request_id",
        "c_country",
        {
            "date": date(2031, 3, 4),
            "sc_bytes": None,
            "c_ip": "2001:db8::1",
            "sc_status": 0,
            "cs_user_agent": '"a%20b',
            "c_country": "NA",
        },
    ),
    "vpc_flow": Feed(
        vpc_flow,
        "interface_id",
        "vpc_id",
        {"account_id": ACCOUNT, "srcaddr": "10.0.0.1", "end": datetime.fromtimestamp(1_930_000_060, UTC)},
    ),
    "cost_and_usage": Feed(
        cost_and_usage,
        "identity_line_item_id",
        "resource_tags_user_team",
        {
            "line_item_usage_account_id": ACCOUNT,
            "line_item_unblended_cost": Decimal("0.00000012"),
            "resource_tags_user_team": "4",
        },
        keeps_old_days=False,
    ),
    "s3_inventory": Feed(
        s3_inventory,
        "key",
        "storage_class",
        {"key": "id7/a é+", "size": None, "last_modified_date": AT_TEN, "e_tag": "1e5"},
        keeps_old_days=False,
    ),
    "dms": Feed(dms, "id", "seats", {"plan": None, "op": "U"}, keeps_old_days=False, settings=BY_ID),
    "debezium": Feed(
        debezium,
        "id",
        "seats",
        {"plan": "paid", "op": "its own", "_op": "u"},
        keeps_old_days=False,
        settings=BY_ID,
    ),
    "dynamodb_export": Feed(
        dynamodb_export,
        "id",
        "seats",
        {
            "price": Decimal("1234567890123456789.01"),
            "doc": {"a": [None, True, [Decimal("1.5")], "AAE="], "S": "x"},
        },
        keeps_old_days=False,
    ),
    "firehose": Feed(firehose, "id", "page", {"n": 1}),
    "redshift_unload": Feed(
        redshift_unload, "id", "note", {"amount": Decimal("1.25"), "note": "a"}, keeps_old_days=False
    ),
    "snowflake_unload": Feed(
        snowflake_unload,
        "id",
        "seats",
        {"at": AT_TEN, "path": r"a,b\\c", "note": None},
        settings=(("columns", {"note": "text"}),),
    ),
}
