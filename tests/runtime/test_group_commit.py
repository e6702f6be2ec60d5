import asyncio

from support.node import eventually

from tidings.engine.runtime.group_commit import GroupCommit


async def test_a_second_batch_overlaps_the_first_but_overtakes_none_of_its_subjects():
    batches, first_may_end = [], asyncio.Event()

    async def write(items):
        batches.append(items)
        if len(batches) == 1:
            await first_may_end.wait()
        return items

    commits = GroupCommit(write, subject_of=lambda item: item[0])
    answers = [commits.submit(("ada", 1))]
    await eventually(lambda: batches)
    others = [(f"u{i}", 1) for i in range(20)]
    answers += map(commits.submit, [*others, ("ada", 2), ("bob", 1)])
    await eventually(lambda: answers[20].done())
    assert batches[1:] == [others]

    first_may_end.set()
    await asyncio.gather(*answers)
    assert batches[2:] == [[("ada", 2), ("bob", 1)]]
