#include "tests/support/support.h"

#include "runtime/base/machine.h"
#include "runtime/io/output.h"
#include "runtime/trainer/mark.h"

#include <errno.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Stands for a file system without extended attributes. */
int setxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
    (void)path, (void)name, (void)value, (void)size, (void)flags;
    errno = ENOTSUP;
    return -1;
}

static const char *new_root(void)
{
    const char *root = mkdtemp(cof_format(&arena, "/tmp/cofactor-test-XXXXXX"));
    ck_assert_ptr_nonnull(root);
    return root;
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(const char *root) { nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS); }

static const char *put(const char *root, const char *folder, const char *name, const char *text)
{
    ASSERT_OK(cof_make_folder(&context, cof_format(&arena, "%s/%s", root, folder)));
    const char *path = cof_format(&arena, "%s/%s/%s", root, folder, name);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
    return path;
}

START_TEST(version_2_takes_the_least_limit_of_a_group_and_its_ancestors)
{
    const char *root = new_root();
    ck_assert(isinf(cof_cgroup_cores(root)) && isinf(cof_cgroup_memory(root)));
    put(root, "proc/self", "cgroup", "0::/job/step\n");
    put(root, "sys/fs/cgroup/job/step", "cpu.max", "max 100000\n");
    put(root, "sys/fs/cgroup/job/step", "memory.max", "max\n");
    ck_assert(isinf(cof_cgroup_cores(root)) && isinf(cof_cgroup_memory(root)));
    put(root, "sys/fs/cgroup/job", "cpu.max", "150000 100000\n");
    put(root, "sys/fs/cgroup/job", "memory.max", "4000000\n");
    put(root, "sys/fs/cgroup", "memory.max", "9000000\n");
    ck_assert_double_eq(cof_cgroup_cores(root), 1.5);
    ck_assert_double_eq(cof_cgroup_memory(root), 4e6);
    remove_root(root);
}
END_TEST

START_TEST(version_1_is_read_where_a_container_has_its_group_at_the_top)
{
    const char *root = new_root();
    put(root, "proc/self", "cgroup",
        "5:cpuset:/other\n4:memory:/docker/7\n2:cpu,cpuacct:/docker/7\n0::/\n");
    put(root, "sys/fs/cgroup/cpu/other", "cpu.cfs_quota_us", "1000\n");
    put(root, "sys/fs/cgroup/cpu", "cpu.cfs_period_us", "50000\n");
    put(root, "sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "-1\n");
    ck_assert(isinf(cof_cgroup_cores(root)));
    put(root, "sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "200000\n");
    put(root, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "5000000\n");
    ck_assert_double_eq(cof_cgroup_cores(root), 4);
    ck_assert_double_eq(cof_cgroup_memory(root), 5e6);
    remove_root(root);
}
END_TEST

START_TEST(outputs_are_marked_without_extended_attributes)
{
    const char *root = new_root(), *path = put(root, ".", "z.csv", "id,x\n1,2\n");
    ck_assert_int_eq(cof_mark_read(path, "table"), COF_MARK_NONE);
    cof_mark_write(path, "table");
    ck_assert_int_eq(cof_mark_read(path, "table"), COF_MARK_SAME);
    ck_assert_int_eq(cof_mark_read(path, "export"), COF_MARK_OTHER);
    put(root, ".", "z.csv", "id,x\n1,3\n");
    ck_assert_int_eq(cof_mark_read(path, "table"), COF_MARK_BROKEN);
    ck_assert_int_eq(cof_unlink_marked(path), 0);
    ck_assert_int_eq(rmdir(root), 0);
}
END_TEST

TEST_MAIN(version_2_takes_the_least_limit_of_a_group_and_its_ancestors,
          version_1_is_read_where_a_container_has_its_group_at_the_top,
          outputs_are_marked_without_extended_attributes)
