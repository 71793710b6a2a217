-- SPDX-License-Identifier: BSD-3-Clause
-- The tables that pgbench expects at scale 1. `postgres --single` takes a line for a statement.
create table pgbench_branches (bid int primary key, bbalance int, filler char(88));
create table pgbench_tellers (tid int primary key, bid int, tbalance int, filler char(84));
create table pgbench_accounts (aid int primary key, bid int, abalance int, filler char(84));
create table pgbench_history (tid int, bid int, aid int, delta int, mtime timestamp, filler char(22));
insert into pgbench_branches values (1, 0);
insert into pgbench_tellers select id, 1, 0 from generate_series(1, 10) id;
insert into pgbench_accounts select id, 1, 0, '' from generate_series(1, 100000) id;
vacuum freeze analyze;
