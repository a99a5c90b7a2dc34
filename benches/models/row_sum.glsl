// The sum of a word over a workgroup, for its first invocation.
shared float partial[gl_WorkGroupSize.x];

float row_sum(float own) {
    float sum = subgroupAdd(own);
    barrier();
    if (subgroupElect()) partial[gl_SubgroupID] = sum;
    barrier();
    for (uint i = 1; i < gl_NumSubgroups; i++) sum += partial[i];
    return sum;
}
